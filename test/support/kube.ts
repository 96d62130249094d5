import { randomUUID } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Agent, request } from 'undici';
import { eventually } from './eventually';
import { startHttpsServer, testCa } from './https-server';
import { type KubeObject, shopObjects } from './kube-shop';
import { findProgram, needsCondaProgram } from './programs';
import { scratch } from './scratch';
import { fetchText, freePorts, startServerProcess } from './server-process';

export { plantedSecret, shopPods } from './kube-shop';
export type Kube = Awaited<ReturnType<typeof startKube>>;

/** Call inside `describe`. */
export function needsKube() {
  needsCondaProgram('etcd', '3.4.16');
  needsCondaProgram('kube-apiserver', '1.34.3');
}

/** Call inside `describe`. */
export const needsKubectl = () => needsCondaProgram('kubectl', '1.34.3');

/**
 * A real kube-apiserver and etcd on loopback, holding the objects of kube-shop.ts. No controller runs, so objects
 * stay as they were written. A stand-in kubelet serves pod logs. Allow it three minutes on a loaded machine.
 */
export async function startKube() {
  const folder = scratch();
  const [port, etcdPort, peerPort] = await freePorts(3);
  const { cert: ca, certFile: caFile } = testCa();
  const [url, token] = [`https://127.0.0.1:${port}`, `kube-admin-${randomUUID()}`];
  const dispatcher = new Agent({ connect: { ca } });

  /** Calls the API as the administrator, and gives the body of a successful answer. */
  async function api(method: string, path: string, body?: object) {
    const type = method === 'PATCH' ? 'application/merge-patch+json' : 'application/json';
    const headers = { authorization: `Bearer ${token}`, 'content-type': type };
    const response = await request(url + path, { method, headers, body: JSON.stringify(body), dispatcher });
    const text = await response.body.text();
    if (response.statusCode >= 300) throw new Error(`${method} ${path} gave ${response.statusCode}: ${text}`);
    return text;
  }

  /** Creates each object in turn, with its `status` if it has one. */
  async function create(...objects: KubeObject[]) {
    for (const object of objects) {
      const { status, metadata } = object;
      await api('POST', collectionOf(object), await withUid(object));
      if (status) await api('PATCH', `${collectionOf(object)}/${metadata.name}/status`, { status });
    }
  }

  /** `kubectl describe` finds an object's events by its uid, which the server chose. */
  async function withUid(event: KubeObject) {
    const about = event.involvedObject as (KubeObject & KubeObject['metadata']) | undefined;
    if (!about) return event;
    const { metadata } = JSON.parse(
      await api('GET', `${collectionOf({ ...about, metadata: about })}/${about.name}`),
    );
    return { ...event, involvedObject: { ...about, uid: metadata.uid } };
  }

  const logs = new Map<string, string>();
  const kubelet = await startHttpsServer(({ path }, response) => {
    const { pathname, searchParams } = new URL(path, url);
    const [, action, , pod] = pathname.split('/');
    if (action !== 'containerLogs') return response.writeHead(404).end();
    const lines = (logs.get(pod) ?? `${pod} is listening on :8080\n`).split(/(?<=\n)/);
    return response.end(lines.slice(-Number(searchParams.get('tailLines'))).join(''));
  });

  const started: { stop(): Promise<void> }[] = [kubelet, { stop: () => dispatcher.destroy() }];
  async function stop() {
    for (const one of started.splice(0).reverse()) await one.stop();
  }
  try {
    started.push(await startEtcd(folder, etcdPort, peerPort));
    const command = apiServerCommand(folder, port, etcdPort, token);
    started.push(await startServerProcess(command, () => api('GET', '/readyz')));
    await eventually(() => api('GET', '/api/v1/namespaces/default'));
    await create(...shopObjects(kubelet.port));
  } catch (error) {
    await stop();
    throw error;
  }

  const kubeconfig = join(folder, 'kubeconfig');
  const config = {
    apiVersion: 'v1',
    kind: 'Config',
    clusters: [{ name: 'test', cluster: { server: url, 'certificate-authority-data': btoa(ca) } }],
    users: [{ name: 'admin', user: { token } }],
    contexts: [{ name: 'test', context: { cluster: 'test', user: 'admin' } }],
    'current-context': 'test',
  };
  writeFileSync(kubeconfig, JSON.stringify(config));
  return {
    url,
    /** PEM, and a file that holds it. */
    ca,
    caFile,
    /** The administrator's bearer token, and a file for kubectl that holds it. */
    token,
    kubeconfig,
    api,
    create,
    /** A pod's log, by the pod's name. A pod with no entry has one line. */
    logs,
    /** What the API server has asked of the kubelet: an exec or a proxied call would show here. */
    kubeletRequests: kubelet.requests,
    stop,
  };
}

function collectionOf({ apiVersion, kind, metadata: { namespace } }: KubeObject) {
  const plural = `${kind.toLowerCase().replace(/y$/, 'ie').replace(/ss$/, 'sse')}s`;
  const root = apiVersion === 'v1' ? '/api/v1' : `/apis/${apiVersion}`;
  return `${root}${namespace ? `/namespaces/${namespace}` : ''}/${plural}`;
}

function startEtcd(folder: string, port: number, peerPort: number) {
  const [clients, peers] = [port, peerPort].map((one) => `http://127.0.0.1:${one}`);
  const command = [
    findProgram('etcd')!,
    `--data-dir=${join(folder, 'etcd')}`,
    `--listen-client-urls=${clients}`,
    `--advertise-client-urls=${clients}`,
    `--listen-peer-urls=${peers}`,
    `--initial-advertise-peer-urls=${peers}`,
    `--initial-cluster=default=${peers}`,
    '--unsafe-no-fsync',
  ];
  return startServerProcess(command, () => fetchText(`${clients}/health`));
}

function apiServerCommand(folder: string, port: number, etcdPort: number, token: string) {
  const { certFile, keyFile } = testCa().server;
  const tokens = join(folder, 'tokens.csv');
  writeFileSync(tokens, `${token},admin,admin,system:masters\n`);
  return [
    findProgram('kube-apiserver')!,
    `--etcd-servers=http://127.0.0.1:${etcdPort}`,
    // The cache needs progress reports that this etcd does not send, and watches would time out.
    '--watch-cache=false',
    '--bind-address=127.0.0.1',
    '--advertise-address=127.0.0.1',
    `--secure-port=${port}`,
    // The usual reconciler refuses to advertise a loopback address.
    '--endpoint-reconciler-type=none',
    `--tls-cert-file=${certFile}`,
    `--tls-private-key-file=${keyFile}`,
    `--token-auth-file=${tokens}`,
    '--authorization-mode=RBAC',
    '--service-account-issuer=https://127.0.0.1',
    `--service-account-key-file=${certFile}`,
    `--service-account-signing-key-file=${keyFile}`,
    '--service-cluster-ip-range=10.96.0.0/24',
    '--kubelet-preferred-address-types=InternalIP',
    // These wait for controllers, and none runs.
    '--disable-admission-plugins=ServiceAccount,TaintNodesByCondition',
  ];
}
