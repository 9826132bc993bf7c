# The acceptance as an MPIJob, for a cluster that has Kubeflow's MPI Operator. Set the image, the count of workers and
# the claim, and add your RDMA resource. The launcher is a worker too, so this tests four nodes.
apiVersion: kubeflow.org/v2beta1
kind: MPIJob
metadata: {name: shakedown}
spec:
  slotsPerWorker: 8
  runLauncherAsWorker: true
  launcherCreationPolicy: WaitForWorkersReady
  # A FAIL ends the launcher with the code 1, and must not be run again.
  runPolicy: {backoffLimit: 0, cleanPodPolicy: Running}
  mpiReplicaSpecs:
    Worker:
      replicas: 3
      restartPolicy: Never
      template: &pod
        metadata:
          labels: {app.kubernetes.io/name: shakedown-mpijob}
        spec:
          automountServiceAccountToken: false
          affinity:
            podAntiAffinity:
              requiredDuringSchedulingIgnoredDuringExecution:
                - topologyKey: kubernetes.io/hostname
                  labelSelector: {matchLabels: {app.kubernetes.io/name: shakedown-mpijob}}
          tolerations: [{key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}]
          volumes:
            - {name: shm, emptyDir: {medium: Memory}}
            # It must be ReadWriteMany. The run folder and the bundle are left there.
            - {name: results, persistentVolumeClaim: {claimName: shakedown}}
          containers:
            - name: shakedown
              image: shakedown
              workingDir: /results
              resources: {limits: {nvidia.com/gpu: 8}}
              securityContext:
                allowPrivilegeEscalation: false
                # sshd needs the first four. With DAC_OVERRIDE, root can write to a claim that another user owns.
                capabilities:
                  drop: [ALL]
                  add: [SETUID, SETGID, SYS_CHROOT, NET_BIND_SERVICE, DAC_OVERRIDE, IPC_LOCK, SYSLOG]
              volumeMounts: [{name: shm, mountPath: /dev/shm}, {name: results, mountPath: /results}]
              readinessProbe: {tcpSocket: {port: 22}, periodSeconds: 2}
              env:
                - {name: NODE, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
              command:
                - sh
                - -ec
                # The programs take their host's name from the file `node`. Only the launcher is given a hostfile.
                - |
                  mkdir -p /run/shakedown /run/sshd /etc/ssh
                  echo "$NODE" >/run/shakedown/node
                  echo 'StrictHostKeyChecking accept-new
                  UserKnownHostsFile /run/shakedown/known_hosts' >/etc/ssh/ssh_config
                  ssh-keygen -q -t ed25519 -N '' -f /run/shakedown/host_key
                  "$(command -v sshd)" -De -f /dev/null -h /run/shakedown/host_key -o StrictModes=no \
                    -o AuthenticationMethods=publickey -o LogLevel=fatal &
                  [ -z "$OMPI_MCA_orte_default_hostfile" ] || exec shakedown-accept "$@"
                  wait $!
                - sh
              # The flags of accept.
              args: [--full, -o, acceptance]
    Launcher:
      replicas: 1
      restartPolicy: Never
      template: *pod
