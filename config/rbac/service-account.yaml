apiVersion: v1
kind: ServiceAccount
metadata:
  name: fedauction-operator
  namespace: fedauction-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: fedauction-operator
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: fedauction-operator
subjects:
  - kind: ServiceAccount
    name: fedauction-operator
    namespace: fedauction-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: fedauction-operator
  namespace: fedauction-system
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: fedauction-operator
subjects:
  - kind: ServiceAccount
    name: fedauction-operator
    namespace: fedauction-system
