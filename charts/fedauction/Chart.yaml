apiVersion: v2
name: fedauction
description: An operator for paid, private federated learning
type: application
version: 0.1.0
appVersion: dev
sources:
  - https://github.com/fedauction/fedauction
