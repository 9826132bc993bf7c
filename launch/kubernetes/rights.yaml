# All the rights that `accept --launcher kubernetes` needs. Put in your own account and namespace, and have an
# administrator apply it.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: shakedown}
rules:
  - {apiGroups: [""], resources: [nodes], verbs: [list]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: shakedown}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: shakedown}
subjects: [{kind: ServiceAccount, name: shakedown, namespace: shakedown}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: shakedown, namespace: shakedown}
rules:
  - {apiGroups: [""], resources: [pods], verbs: [create, get, list, delete]}
  - {apiGroups: [""], resources: [pods/exec], verbs: [create, get]}
  - {apiGroups: [""], resources: [secrets], verbs: [create, get, patch, delete]}
  # Optional. They say why a pod is slow to start.
  - {apiGroups: [""], resources: [events], verbs: [list]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: shakedown, namespace: shakedown}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: shakedown}
subjects: [{kind: ServiceAccount, name: shakedown, namespace: shakedown}]
