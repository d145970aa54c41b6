# The operator, the aggregators and the workers all run this image.
image:
  repository: localhost/fedauction
  # Defaults to the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent

# The rest applies to the operator's pods. Jobs and bids set their own in spec.pod.
imagePullSecrets: []

# One replica leads and the others stand by.
replicas: 1

resources:
  requests:
    cpu: 100m
    memory: 300Mi
  limits:
    memory: 512Mi

podLabels: {}
podAnnotations: {}

nodeSelector: {}
tolerations: []
affinity: {}
topologySpreadConstraints: []
priorityClassName: ""
