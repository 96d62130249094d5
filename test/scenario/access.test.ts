import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { channels } from '../../server/src/channels';
import { Duty } from '../../server/src/protocol/approver';
import { type MethodName, methodsFor } from '../../server/src/protocol/methods';
import { publicKeyOf } from '../../server/src/protocol/signing';
import { generateKey, logIn } from '../../server/src/sdk/approver';
import type { Connection } from '../../server/src/sdk/client';
import { type Store, startStore } from '../support/store';

/** Written out, so that a method cannot come within an agent's reach unnoticed. */
const forAgents = [
  ...['hello', 'target/list', 'preset/list', 'grant/request', 'grant/show', 'grant/list', 'grant/file'],
  ...['grant/report', 'grant/finish', 'grant/revoke', 'call/http', 'call/ssh', 'call/check', 'request/wait'],
  ...['output/read', 'output/next', 'output/close', 'upload/write', 'run/own'],
];
const forTheLocalSocket = [
  ...['broker/status', 'broker/stop', 'approver/challenge', 'approver/login', 'token/revoke', 'run/revoke'],
  ...['task/close', 'task/link', 'stop/engage', 'audit/checkpoint'],
];
const methods = methodsFor(channels);
const names = Object.keys(methods) as MethodName[];

describe('who may call each method', () => {
  let store: Store, overWs: Connection;

  /** Those of `tried` that are not refused for who is asking. */
  async function reached(client: Connection, tried: MethodName[]) {
    assert.ok(tried.length > 0);
    const answers = await Promise.all(
      tried.map((name) => client.request(name, {}).catch((error: unknown) => error)),
    );
    return tried.filter((_, index) => (answers[index] as { reason?: string }).reason !== 'not_permitted');
  }

  async function keyWith(duties: Duty[], person = duties.join('+')) {
    const key = generateKey();
    const { key: id } = await store.admin.enrol({
      public_key: publicKeyOf(key),
      person,
      duties,
      label: 'test',
    });
    return Object.assign(await store.approver(key), { id });
  }

  before(async () => {
    store = await startStore();
    const { url } = await store.admin.request('ws/on', {});
    const tokenFile = join(store.folder, 'token');
    writeFileSync(tokenFile, (await store.admin.request('token/delegate', { duration: '1h' })).secret);
    overWs = await store.agent({ url, tokenFile });
  });
  after(() => store.stop());

  it('an agent on the socket is refused every approver method', async () => {
    const tried = names.filter((name) => ![...forAgents, ...forTheLocalSocket].includes(name));
    assert.deepEqual(await reached(await store.agent(), tried), []);
  });

  it("an agent over WebSocket is refused those and the socket's own, though its token is an approver's", async () => {
    assert.deepEqual(
      await reached(
        overWs,
        names.filter((name) => !forAgents.includes(name)),
      ),
      [],
    );
  });

  for (const duty of Duty.options) {
    it(`a key with every other duty is refused the methods of ${duty}`, async () => {
      const client = await keyWith(Duty.options.filter((other) => other !== duty));
      assert.deepEqual(
        await reached(
          client,
          names.filter((name) => methods[name].access === duty),
        ),
        [],
      );
    });
  }

  it('a key cannot pass on a duty that it lacks, and loses its own the moment that it is removed', async () => {
    const auditor = await keyWith(['audit']);
    const enrolee = { public_key: publicKeyOf(generateKey()), person: 'audit', label: 'second' };
    await assert.rejects(auditor.enrol({ ...enrolee, duties: ['approve'] }), { reason: 'not_permitted' });
    assert.deepEqual(await reached(auditor, ['log/count']), ['log/count']);
    await store.admin.request('approver/remove', { key: auditor.id });
    assert.deepEqual(await reached(auditor, ['log/count']), []);
  });

  it('a key that is not enrolled cannot log in, and nor can a replayed signature', async () => {
    await assert.rejects(store.approver(generateKey()), { reason: 'unauthenticated' });
    const first = await store.agent();
    const sent: unknown[] = [];
    const request: Connection['request'] = (name, params) => {
      sent.push(params);
      return first.request(name, params);
    };
    await logIn({ request }, store.key);
    const second = await store.agent();
    await second.request('approver/challenge', {});
    await assert.rejects(second.request('approver/login', sent[1] as never), { reason: 'unauthenticated' });
  });
});
