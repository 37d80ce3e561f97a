# Two replicas on PostgreSQL, as a GitHub App. Set the image and the values
# below, route your ingress to the service, and make the secrets:
#
#   kubectl create secret generic tutti --from-file=database --from-file=webhook-secret \
#     --from-file=admin-token --from-file=github-app.pem
#   kubectl create secret generic tutti-jobs --from-file=...   # what runtime configs refer to
apiVersion: v1
kind: Service
metadata:
  name: tutti
spec:
  selector: {app: tutti}
  ports:
    - {name: http, port: 80, targetPort: http}
---
# A replica that keeps its folder recovers from its own journal, exactly and at once.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: tutti
spec:
  serviceName: tutti
  replicas: 2
  selector:
    matchLabels: {app: tutti}
  template:
    metadata:
      labels: {app: tutti}
    spec:
      automountServiceAccountToken: false
      shareProcessNamespace: true # the pause container then reaps what operations leave behind
      terminationGracePeriodSeconds: 720 # --drain, and two minutes to save state
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: bot
          image: registry.example.com/acme/tutti:v1
          command: [bot, --listen, ":8080", --data, /data, --drain, 10m, --secrets, /run/secrets/jobs]
          env:
            - {name: TUTTI_ALLOW, value: acme/*}
            - {name: TUTTI_URL, value: "https://tutti.example.com"}
            - {name: TUTTI_GITHUB_APP_ID, value: "123456"}
            - {name: TUTTI_GITHUB_PRIVATE_KEY_FILE, value: /run/secrets/tutti/github-app.pem}
            - {name: TUTTI_WEBHOOK_SECRET_FILE, value: /run/secrets/tutti/webhook-secret}
            - {name: TUTTI_ADMIN_TOKEN_FILE, value: /run/secrets/tutti/admin-token}
            - {name: TUTTI_DATABASE_FILE, value: /run/secrets/tutti/database}
          ports:
            - {name: http, containerPort: 8080}
          readinessProbe:
            httpGet: {path: /readyz, port: http}
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
            failureThreshold: 6
          resources:
            requests: {cpu: 250m, memory: 512Mi}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: settings, mountPath: /run/secrets/tutti, readOnly: true}
            - {name: jobs, mountPath: /run/secrets/jobs, readOnly: true}
      volumes:
        - name: settings
          secret: {secretName: tutti}
        - name: jobs
          secret: {secretName: tutti-jobs, optional: true}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 20Gi}
