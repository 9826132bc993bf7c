# The pod that accept puts on each node. accept fills in the image and the variables, and applies --pod-patch. It then
# adds the name, the node, the node's GPUs and the run's key.
apiVersion: v1
kind: Pod
metadata:
  labels: {app.kubernetes.io/name: shakedown}
  annotations:
    kubectl.kubernetes.io/default-container: shakedown
    # A service mesh would put its proxy between the ranks, and an autoscaler would take the node away.
    sidecar.istio.io/inject: "false"
    cluster-autoscaler.kubernetes.io/safe-to-evict: "false"
spec:
  restartPolicy: Never
  terminationGracePeriodSeconds: 5
  automountServiceAccountToken: false
  enableServiceLinks: false
  volumes:
    - {name: shakedown-work, emptyDir: {}}
    # The usual 64 MB are too few for NCCL.
    - {name: shm, emptyDir: {medium: Memory}}
  containers:
    - name: shakedown
      securityContext:
        allowPrivilegeEscalation: false
        capabilities:
          drop: [ALL]
          # sshd needs the first three. RDMA pins memory, and the kernel's log holds the GPUs' earlier errors.
          add: [SETUID, SETGID, SYS_CHROOT, IPC_LOCK, SYSLOG]
      volumeMounts:
        - {name: shakedown-work, mountPath: /run/shakedown}
        - {name: shakedown-key, mountPath: /run/shakedown-key, readOnly: true}
        - {name: shm, mountPath: /dev/shm}
      env:
        - {name: SHAKEDOWN_NODE, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
      startupProbe: {tcpSocket: {port: 2222}, periodSeconds: 1, failureThreshold: 120}
      terminationMessagePolicy: FallbackToLogsOnError
      command:
        - sh
        - -ec
        - |
          trap 'exit 0' TERM
          PATH=$PATH:/usr/sbin:$SHAKEDOWN_PATH
          for program in sshd ssh ssh-keygen mpirun tar; do
            command -v $program >/dev/null || { echo "the image has no $program"; exit 1; }
          done
          own=/run/shakedown
          mkdir $own/work
          mkdir -p /run/sshd 2>/dev/null || true
          echo "$SHAKEDOWN_NODE" >$own/node
          # One key is both the login and the host key of all pods of a run.
          (umask 077; cat /run/shakedown-key/key >$own/key)
          ssh-keygen -y -f $own/key >$own/key.pub
          echo "pods $(cat $own/key.pub)" >$own/known_hosts
          # Only the pod that runs mpirun knows the others' addresses, so it starts them all itself.
          export OMPI_MCA_plm_rsh_args="-F $own/ssh_config" OMPI_MCA_plm_rsh_no_tree_spawn=1
          export OMPI_MCA_orte_keep_fqdn_hostnames=1 OMPI_MCA_regx=naive
          # Reading another rank's memory takes a capability that the pod lacks.
          export OMPI_MCA_btl_vader_single_copy_mechanism=none
          export -p >$own/environment
          "$(command -v sshd)" -De -f /dev/null -p 2222 -h $own/key -o PidFile=none -o StrictModes=no \
            -o AuthenticationMethods=publickey -o AuthorizedKeysFile=$own/key.pub -o DisableForwarding=yes \
            -o LogLevel=fatal -o "ForceCommand=. $own/environment; eval \"\$SSH_ORIGINAL_COMMAND\"" &
          # accept renews its heartbeat while it lives. A pod that it has abandoned ends, and so frees its GPUs.
          last= idle=0 server=$!
          while [ $idle -lt "$SHAKEDOWN_PATIENCE" ]; do
            sleep 2 & wait $!
            kill -0 $server
            now=$(cat /run/shakedown-key/heartbeat) || now=$last
            if [ "$now" = "$last" ]; then idle=$((idle + 2)); else last=$now idle=0; fi
          done
          echo "accept has given no sign of life for $idle s"
          exit 1
