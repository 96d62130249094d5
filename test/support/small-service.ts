// A broker program for testing the listeners and the SDK apart from the decisions behind them.
import { appendFileSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { randomUUID } from 'node:crypto';
import { type BrokerJobs, runCommand } from '../../server/src/broker/commands';
import { withLanguageServer } from '../../server/src/fronts/language/language-server';
import { CurfewError } from '../../server/src/protocol/errors';
import { version } from '../../server/src/protocol/version';
import { eventually } from './eventually';

/** Its behaviour comes from store.json, and what it does is noted in `diary`, one line each. */
async function startService({ home, dist, host }) {
  const settings = JSON.parse(readFileSync(join(home, 'store.json'), 'utf8'));
  const note = (line) => appendFileSync(join(home, 'diary'), `${line}\n`);
  note('start');
  if (settings.readsLedger) host.noteProgress();
  if (settings.awaits) await eventually(() => readFileSync(join(home, settings.awaits)));
  if (settings.locked) throw new CurfewError('vault_locked', 'The keychain is locked.', 'Unlock it.');
  const own = settings.versions?.[dist] ?? version;
  const leases = new Map();
  const leaseMs = settings.lease_ms ?? 60_000;

  const hello = (peer, { run_secret, token }) => {
    const answer = { version: own, pid: process.pid, store: 'store', org: token ?? 'org' };
    if (peer.transport !== 'ws') return answer;
    const secret = leases.has(run_secret) ? run_secret : randomUUID();
    leases.set(secret, (leases.get(secret) ?? -1) + 1);
    return { ...answer, run_secret: secret, lease_ms: leaseMs };
  };
  const methods = {
    'broker/stop': () => void host.stop(),
    'grant/revoke': () => ({ ended: true }),
    echo: (params) => params,
    size: ({ text }) => text.length,
    large: ({ bytes }) => 'x'.repeat(bytes),
    peer: (_, peer) => ({ transport: peer.transport, pid: peer.pid, token: peer.token }),
    process: () => ({ env: process.env, cwd: process.cwd(), rss: process.memoryUsage.rss() }),
    renewals: () => Object.fromEntries(leases),
    'end-runs': () => leases.clear(),
    notify: (params, peer) => peer.notify('log/grew', params),
    disconnect: (_, peer) => peer.disconnect(),
    ws: ({ settings }) => host.listenWs(settings),
    self: async () => (await host.connectToSelf()).request('peer', {}),
    crash: ({ secret }) => JSON.parse(secret),
    refuse: ({ reason }) => Promise.reject(new CurfewError(reason, 'Refused.', 'A hint.')),
    async hang(_params, _peer, signal) {
      note('hang');
      await sleep(600_000, undefined, { signal }).catch(() => note('aborted'));
    },
  };

  return {
    checkToken(token) {
      if (!token.startsWith('good'))
        throw new CurfewError('unauthenticated', 'Bad token.', 'Ask for another.');
    },
    close: () => Promise.resolve('close').then(note),
    connect(peer) {
      const handler = {
        async request(method, params, { signal }) {
          if (method === 'hello') return hello(peer, params);
          if (!Object.hasOwn(methods, method)) throw new CurfewError('unknown_method', 'No such method.');
          return await methods[method](params, peer, signal);
        },
        close: () => undefined,
      };
      if (peer.transport === 'ws') return handler;
      return withLanguageServer(handler, peer, (lsp) => {
        lsp.onHover(() => ({ contents: 'a rule' }));
        return { capabilities: { hoverProvider: true }, close: () => undefined };
      });
    },
  };
}

function setUpStore({ home, request }) {
  if (request.org === 'locked') throw new CurfewError('vault_locked', 'The keychain is locked.');
  writeFileSync(join(home, 'store.json'), JSON.stringify(request));
  return Promise.resolve({ store: request.store, verifier_key: 'key' });
}

void runCommand(process.argv[2], __dirname, { startService, setUpStore } as BrokerJobs);
