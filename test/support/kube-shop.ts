/** What the test cluster holds: a shop whose checkout has one pod that keeps running out of memory. */

export interface KubeObject {
  apiVersion: string;
  kind: string;
  metadata: { name: string; namespace?: string; labels?: Record<string, string> };
  status?: object;
  [field: string]: unknown;
}

/** The password in the Secret `db`, in both namespaces. The API gives it in base64. */
export const plantedSecret = 'planted-kube-secret-7f3a91';

/** In the namespace `shop`. The first is in CrashLoopBackOff. */
export const shopPods = Array.from({ length: 12 }, (_, index) => `checkout-7d9f8b6c5-pod${index + 10}`);

const labels = { app: 'checkout' };
const image = 'registry.invalid/shop/checkout:2.4.1';
const podSpec = {
  containers: [
    {
      name: 'checkout',
      image,
      ports: [{ containerPort: 8080 }],
      env: [{ name: 'DB_PASSWORD', valueFrom: { secretKeyRef: { name: 'db', key: 'password' } } }],
      resources: { limits: { memory: '256Mi' }, requests: { cpu: '100m', memory: '128Mi' } },
    },
  ],
};

const object = (kind: string, name: string, namespace?: string, fields = {}): KubeObject => ({
  apiVersion: 'v1',
  kind,
  metadata: { name, namespace, labels: namespace === 'shop' ? labels : undefined },
  ...fields,
});

function pod(name: string, namespace: string, isCrashing = false) {
  const health = isCrashing
    ? {
        restartCount: 7,
        state: { waiting: { reason: 'CrashLoopBackOff' } },
        lastState: { terminated: { reason: 'OOMKilled', exitCode: 137 } },
      }
    : { restartCount: 0, state: { running: { startedAt: new Date().toISOString() } } };
  return object('Pod', name, namespace, {
    spec: { ...podSpec, nodeName: 'node-1' },
    status: {
      phase: 'Running',
      conditions: [{ type: 'Ready', status: isCrashing ? 'False' : 'True' }],
      containerStatuses: [{ name: 'checkout', image, imageID: '', ready: !isCrashing, ...health }],
    },
  });
}

const event = (name: string, type: string, reason: string, message: string) =>
  object('Event', name, 'shop', {
    involvedObject: { apiVersion: 'v1', kind: 'Pod', namespace: 'shop', name: shopPods[0] },
    lastTimestamp: new Date().toISOString(),
    ...{ type, reason, message, count: 7 },
  });

export function shopObjects(kubeletPort: number): KubeObject[] {
  const storage = { accessModes: ['ReadWriteOnce'], storageClassName: '' };
  return [
    object('Namespace', 'shop'),
    object('Namespace', 'billing'),
    object('Node', 'node-1', undefined, {
      status: {
        addresses: [{ type: 'InternalIP', address: '127.0.0.1' }],
        daemonEndpoints: { kubeletEndpoint: { Port: kubeletPort } },
        capacity: { cpu: '4', memory: '16Gi', pods: '110' },
        conditions: [{ type: 'Ready', status: 'True' }],
      },
    }),
    object('Deployment', 'checkout', 'shop', {
      apiVersion: 'apps/v1',
      spec: {
        replicas: 12,
        selector: { matchLabels: labels },
        template: { metadata: { labels }, spec: podSpec },
      },
      status: { replicas: 12, updatedReplicas: 12, readyReplicas: 11, availableReplicas: 11 },
    }),
    object('Service', 'checkout', 'shop', { spec: { selector: labels, ports: [{ port: 8080 }] } }),
    ...shopPods.map((name, index) => pod(name, 'shop', index === 0)),
    pod('invoices-0', 'billing'),
    event('pulled', 'Normal', 'Pulled', `Container image "${image}" already present on machine`),
    event('back-off', 'Warning', 'BackOff', 'Back-off restarting failed container checkout'),
    object('ConfigMap', 'checkout', 'shop', { data: { POOL_SIZE: '20', CACHE_MB: '512' } }),
    object('PersistentVolume', 'orders', undefined, {
      spec: { ...storage, capacity: { storage: '10Gi' }, hostPath: { path: '/srv/orders' } },
    }),
    object('PersistentVolumeClaim', 'orders', 'shop', {
      spec: { ...storage, volumeName: 'orders', resources: { requests: { storage: '10Gi' } } },
    }),
    ...['shop', 'billing'].map((namespace) =>
      object('Secret', 'db', namespace, { stringData: { password: plantedSecret } }),
    ),
  ];
}
