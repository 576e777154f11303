# A Ray cluster for KubeRay 1.6 or newer, whose head also runs the service. It has not been run.
# It needs an image built with --build-arg EXTRAS=avro,msk,protobuf,ray, a ReadWriteMany claim
# named trustream-state, and a secret named trustream-keys with the key api-key.
apiVersion: ray.io/v1
kind: RayCluster
metadata:
  name: trustream
spec:
  rayVersion: "2.61.0"
  authOptions:
    mode: token
  headGroupSpec:
    rayStartParams:
      num-cpus: "0"  # So that it gets no shard.
      disable-usage-stats: "true"
    template:
      spec:
        securityContext: &user {runAsUser: 10001, fsGroup: 10001}
        containers:
          - name: head
            image: trustream
            volumeMounts: &mounts
              - {name: state, mountPath: /state}
              - {name: ray, mountPath: /tmp/ray}  # The service finds its node's sockets here.
          - name: service
            image: trustream
            args: [serve, --state, /state/model, --ray, "127.0.0.1:6379", --shards, "4", --host, 0.0.0.0]
            env:
              - name: TRUSTREAM_API_KEY
                valueFrom: {secretKeyRef: {name: trustream-keys, key: api-key}}
              - name: RAY_AUTH_TOKEN  # KubeRay makes this secret, under the cluster's name.
                valueFrom: {secretKeyRef: {name: trustream, key: auth_token}}
            volumeMounts: *mounts
            ports: [{name: http, containerPort: 8000}]
            readinessProbe: {httpGet: {path: /readyz, port: http}}
        volumes: &volumes
          - {name: state, persistentVolumeClaim: {claimName: trustream-state}}
          - {name: ray, emptyDir: {}}
  workerGroupSpecs:
    - groupName: shards
      replicas: 4
      rayStartParams: {}
      template:
        spec:
          securityContext: *user
          containers:
            - name: worker
              image: trustream
              resources: {limits: {cpu: "2", memory: 32Gi}}
              volumeMounts: *mounts
          volumes: *volumes
