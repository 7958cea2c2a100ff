# Never scheduled. It is the pattern for a Job, with the image and the token of this deployment:
#   kubectl -n salas create job load --from=cronjob/loadtest
apiVersion: batch/v1
kind: CronJob
metadata:
  name: loadtest
spec:
  suspend: true
  schedule: "@yearly"
  jobTemplate:
    spec:
      backoffLimit: 0
      ttlSecondsAfterFinished: 86400
      template:
        metadata:
          labels: {app.kubernetes.io/name: loadtest}
        spec:
          restartPolicy: Never
          automountServiceAccountToken: false
          enableServiceLinks: false
          securityContext:
            runAsNonRoot: true
            seccompProfile: {type: RuntimeDefault}
          containers:
            - name: main
              image: salas
              args:
                - loadtest
                # The name has an address for each gateway, and the tester spreads its players over them.
                - http://gateway:9090
                - --rooms=$(ROOMS)
                - --duration=$(DURATION)
                - --workers=2
                - --game=mix
                - --matchmade=0.2
                - --timeouts=0.05
                - --reconnects=0.02
                - --threshold=move.p99<250
              env:
                - {name: ROOMS, value: "200"}
                - {name: DURATION, value: "120"}
                - name: SALAS_LOADTEST_TOKEN
                  valueFrom:
                    secretKeyRef: {name: salas, key: SALAS_LOADTEST_TOKEN}
              resources:
                requests: {cpu: "1", memory: 512Mi}
                limits: {memory: 2Gi}
              securityContext:
                allowPrivilegeEscalation: false
                readOnlyRootFilesystem: true
                capabilities: {drop: [ALL]}
