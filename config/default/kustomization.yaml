apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: fedauction-system
resources:
  - ../crd
  - ../rbac
  - ../policy
  - ../manager
