/** What stands in for production: an HTTP service and an SSH server on loopback, each wanting its credential. */
import { createHash, generateKeyPairSync, randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo, Server } from 'node:net';
import ssh2 from 'ssh2';

/** The incident: the checkout worker is down until someone restarts it. */
interface Incident {
  restarts: number;
  /** The requests and commands that have arrived with a good credential. */
  received: number;
}

/** All that the worker can run. */
export const commands = {
  status: 'systemctl status checkout-worker',
  search: 'grep FATAL /var/log/checkout.log',
  restart: 'systemctl restart checkout-worker',
};

export type Production = Awaited<ReturnType<typeof startProduction>>;

export async function startProduction() {
  const incident: Incident = { restarts: 0, received: 0 };
  const [ops, worker] = await Promise.all([startOps(incident), startWorker(incident)]);
  const stop = () => {
    ops.server.close();
    worker.server.close();
  };
  return { incident, ops, worker, stop };
}

async function startOps(incident: Incident) {
  const token = `ops_${randomBytes(18).toString('base64url')}`;
  const server = createServer(({ url, headers }, response) => {
    const answer = (status: number, body: object) =>
      response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body));
    if (headers.authorization !== `Bearer ${token}`) return answer(401, { error: 'bad token' });
    incident.received++;
    if (url !== '/checkout/status') return answer(404, { error: 'not found' });
    const health =
      incident.restarts > 0 ? { checkout: 'healthy', queued: 0 } : { checkout: 'failing', queued: 1482 };
    // Careless services do echo a credential.
    return answer(200, { ...health, caller: token });
  });
  return { server, token, url: `http://127.0.0.1:${await listen(server)}` };
}

async function startWorker(incident: Incident) {
  const [host, client] = [newKey(), newKey()];
  const server = new ssh2.Server({ hostKeys: [host.pem] }, (connection) => {
    connection.on('error', () => undefined);
    connection.on('authentication', (login) => {
      if (holdsKey(login, client.key)) login.accept();
      else login.reject(['publickey']);
    });
    connection.on('session', (accept) => {
      accept().on('exec', (start, _refuse, { command }) => {
        const [code, output] = execute(incident, command);
        const channel = start();
        channel.write(output);
        channel.exit(code);
        channel.end();
      });
    });
  });
  const hostKey = `SHA256:${createHash('sha256').update(host.blob).digest('base64').replace(/=$/, '')}`;
  return { server, hostKey, key: client.pem, url: `ssh://deploy@127.0.0.1:${await listen(server)}` };
}

function holdsKey(login: ssh2.AuthContext, key: ssh2.ParsedKey): boolean {
  if (login.method !== 'publickey' || !login.key.data.equals(key.getPublicSSH())) return false;
  const { blob, signature, hashAlgo } = login;
  // A client may ask whether a key would do before it signs with it. A failed check may return an Error.
  return !blob || !signature || (key.verify(blob, signature, hashAlgo) as unknown) === true;
}

/** No real program runs. */
function execute(incident: Incident, command: string): [exitCode: number, output: string] {
  incident.received++;
  switch (command) {
    case commands.restart:
      incident.restarts++;
      return [0, ''];
    case commands.search:
      return [0, 'FATAL out of memory while warming the cache\n'];
    case commands.status:
      return incident.restarts > 0
        ? [0, '● checkout-worker.service\n  Active: active (running)\n']
        : [3, '× checkout-worker.service\n  Active: failed (Result: oom-kill)\n'];
    default:
      return [127, 'command not found\n'];
  }
}

/** Made by Node, because a few in a thousand of the Ed25519 keys that ssh2 makes do not parse. */
function newKey() {
  const { privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
  const pem = privateKey.export({ type: 'sec1', format: 'pem' }).toString();
  const key = ssh2.utils.parseKey(pem);
  if (key instanceof Error) throw key;
  return { pem, key, blob: key.getPublicSSH() };
}

async function listen(server: Server): Promise<number> {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return (server.address() as AddressInfo).port;
}
