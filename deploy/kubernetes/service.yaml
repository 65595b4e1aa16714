# For the live page, Bull Board and the API. Readers talk only to Redis.
apiVersion: v1
kind: Service
metadata:
  name: forewarm-worker
spec:
  ports:
    - { name: http, port: 3030, targetPort: http }
