# A data set that may lose ε = 5 over all jobs, and a bid that spends ε = 3 of it.
#   fedauction run -f config/samples/privacy-budget.yaml --budget-dir out/budgets
# The command works twice. The third time, too little is left and the bid is refused.
apiVersion: fedauction.dev/v1alpha1
kind: PrivacyBudget
metadata:
  name: records
spec:
  epsilon: 5
  delta: 0.00001
---
apiVersion: fedauction.dev/v1alpha1
kind: FederatedJob
metadata:
  name: screening
spec:
  budget: 500
  auction:
    maxPayment: 500
    expectedBids: 1
  model:
    architecture: Logistic
  training:
    rounds: 10
    localSteps: 5
    batchSize: 64
    learningRate: 0.5
  evaluation:
    data: {builtin: breast-cancer}
---
apiVersion: fedauction.dev/v1alpha1
kind: ClientBid
metadata:
  name: clinic
spec:
  jobRef: {name: screening}
  data: {builtin: breast-cancer}
  privacyBudget: {name: records, maxEpsilon: 3}
  unsealed: true
  terms:
    cost: 300
    epsilon: 3
    samples: 450
