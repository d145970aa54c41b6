---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: privacybudgets.fedauction.dev
spec:
  group: fedauction.dev
  names:
    categories:
    - fedauction
    kind: PrivacyBudget
    listKind: PrivacyBudgetList
    plural: privacybudgets
    singular: privacybudget
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.state
      name: State
      type: string
    - jsonPath: .spec.epsilon
      name: Total
      type: number
    - jsonPath: .status.spent
      name: Spent
      type: number
    - jsonPath: .status.reserved
      name: Reserved
      type: number
    - jsonPath: .status.left
      name: Left
      type: number
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          PrivacyBudget is the privacy loss that a data set may suffer over all jobs. Its spend is kept by
          namespace and name, and outlives this object.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: PrivacyBudgetSpec is a lifetime (ε, δ). Editing it takes
              back nothing that is spent or reserved.
            properties:
              delta:
                default: 1e-05
                description: Delta is the δ that goes with it. Keep it well below
                  one over the number of records.
                maximum: 0.01
                type: number
                x-kubernetes-validations:
                - message: must be at least 1e-12
                  rule: self >= 1e-12
              epsilon:
                description: Epsilon bounds all that is released by the bids that
                  name this budget, taken together.
                maximum: 1000
                type: number
                x-kubernetes-validations:
                - message: must be at least 0.01
                  rule: self >= 0.01
            required:
            - epsilon
            type: object
          status:
            default:
              observedGeneration: -1
            description: PrivacyBudgetStatus shows the spend. Nothing is decided from
              it.
            properties:
              conditions:
                description: 'Conditions follow kstatus: Ready, Reconciling and Stalled.'
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                maxItems: 8
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
                x-kubernetes-validations:
                - message: each lastTransitionTime must be a time from 1970 on, such
                    as 2027-03-01T12:00:00Z
                  rule: self.all(c, c.lastTransitionTime >= timestamp('1970-01-01T00:00:00Z')
                    && c.lastTransitionTime < timestamp('9999-01-01T00:00:00Z'))
              jobs:
                description: Jobs lists the bids that hold a reservation, then the
                  latest that were charged.
                items:
                  description: BudgetUse is what one bid holds or was charged in one
                    job.
                  properties:
                    bid:
                      description: Bid is the bid's name.
                      type: string
                    job:
                      description: Job is the job's namespace and name.
                      type: string
                    maxEpsilon:
                      description: MaxEpsilon is the ceiling that the bid stated.
                      type: number
                    share:
                      description: Share is the part of the budget that it takes,
                        where 1 is the whole. Shares add up.
                      type: number
                    state:
                      description: State is Reserved, Entered, Started, Closing or
                        Charged.
                      type: string
                  required:
                  - bid
                  - job
                  - maxEpsilon
                  - share
                  - state
                  type: object
                maxItems: 32
                type: array
                x-kubernetes-list-type: atomic
              left:
                description: |-
                  Left is the largest maxEpsilon that a new bid can state. It is not the total less the other
                  two, since ε does not add up that way.
                type: number
              observedGeneration:
                description: ObservedGeneration is the generation that this status
                  describes.
                format: int64
                type: integer
              order:
                description: Order is the Rényi order that the spend is kept at. The
                  first reservation fixes it.
                type: number
              reserved:
                description: Reserved is what Spent would rise by if every bid used
                  all that is held for it.
                type: number
              spent:
                description: Spent is the ε, at the budget's δ, of the jobs that are
                  settled, rounded up.
                type: number
              state:
                description: State says in one word what the resource is doing. The
                  Ready condition's message says more.
                type: string
            type: object
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - message: metadata.name must have at most 63 characters
          rule: self.metadata.name.size() <= 63
    served: true
    storage: true
    subresources:
      status: {}
