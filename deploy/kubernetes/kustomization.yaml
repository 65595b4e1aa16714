# Needs KEDA, a Prometheus that scrapes the pods, and the Secret that docs/production.md creates.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - deployment.yaml
  - service.yaml
  - disruption-budget.yaml
  - scaled-object.yaml
labels:
  - pairs:
      app.kubernetes.io/name: forewarm-worker
    includeSelectors: true
images:
  - name: forewarm-worker
    newName: registry.example.com/forewarm-worker
    newTag: 0.2.0
