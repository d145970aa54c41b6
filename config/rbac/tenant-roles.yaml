# These extend the built-in view, edit and admin roles. Only the operator writes status and AuctionRounds.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: fedauction-view
  labels:
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  - apiGroups: [fedauction.dev]
    resources: [auctionrounds, clientbids, federatedjobs, privacybudgets]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: fedauction-edit
  labels:
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
rules:
  - apiGroups: [fedauction.dev]
    resources: [clientbids, federatedjobs, privacybudgets]
    verbs: [create, delete, deletecollection, patch, update]
