# Values for Dagster's Helm chart. docs/guides/kubernetes.md says what they need, and what has been tested.
telemetry:
  enabled: false

postgresql:
  # SQLAlchemy 2.1 would choose psycopg 3, with which dagster-postgres cannot store an event.
  postgresqlScheme: postgresql+psycopg2

runLauncher:
  type: K8sRunLauncher  # The executor that makes a Job for each step works with no other.

dagsterDaemon:
  runCoordinator:
    enabled: true
    type: QueuedRunCoordinator
    config:
      queuedRunCoordinator:
        tagConcurrencyLimits:
          # A sensor's runs go one at a time, so that files are applied in order.
          - key: graph-assets/sensor
            value: {applyLimitPerUniqueValue: true}
            limit: 1

dagster-user-deployments:
  enabled: true
  deployments:
    - name: graph-assets
      image:
        repository: registry.example.com/graph-assets
        tag: 0.1.0
        pullPolicy: IfNotPresent
      dagsterApiGrpcArgs: [--python-file, /project/definitions.py, --working-directory, /project]
      port: 3030
      includeConfigInLaunchedRuns:
        enabled: true  # The pods of runs and steps get all that follows, too.
      env:
        - {name: GRAPH_ASSETS_DEPLOYMENT, value: production}
        - {name: GRAPH_ASSETS_HOME, value: /shared/home}
      envSecrets:
        - name: graph-assets  # Holds GRAPH_ASSETS_TARGET, and the variables that the mappings name.
      volumes:
        - name: shared
          persistentVolumeClaim: {claimName: graph-assets}
      volumeMounts:
        - {name: shared, mountPath: /shared}
