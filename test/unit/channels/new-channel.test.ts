import assert from 'node:assert/strict';
import { join } from 'node:path';
import { cardLines } from '../../../server/src/cli/card';
import { verifyLedger } from '../../../server/src/verify/verify-ledger';
import { channels, type InProcess, startInProcess } from '../../support/in-process';
import { notebook, notes } from '../../support/notes-channel';
import { dist } from '../../support/programs';

describe('a channel that is one folder and one entry in the list', () => {
  const pin = 'planted-pin-4821';
  const terms = { allow: ['diary read *'], ask: ['diary erase *'] };
  let broker: InProcess, agent: ReturnType<InProcess['agent']>, grant: string;

  const call = (verb: string, key: string, more = {}) =>
    agent.request('call/notes', { grant, target: 'diary', verb, key, wait_for_approval: false, ...more });
  const recordsOf = async (id: string) => (await broker.log()).filter((record) => record.call === id);
  const shown = async (id: string) =>
    cardLines(await broker.person.request('request/show', { id })).join('\n');

  before(async () => {
    broker = await startInProcess({ channels: [...channels, notes] });
    assert.equal(notebook.opened, 0, 'its sender is not opened before it is needed');
    await broker.person.request('target/add', {
      name: 'diary',
      url: 'notes://home',
      auth: [{ kind: 'notes-pin', pin }],
      surroundings: { home: broker.home, path: '' },
    });
    await broker.person.request('target/mark', { name: 'diary', action: 'read will', as: 'never' });
  });
  beforeEach(async () => {
    notebook.notes = new Map([['monday', `Rain. My PIN is ${pin}.`]]);
    notebook.received = [];
    agent = broker.agent();
    grant = await broker.grant(agent, terms);
  });
  after(async () => {
    await broker.close();
    assert.deepEqual(broker.reported, []);
  });

  it('lists its target, also after a restart', async () => {
    await broker.restart();
    const [{ channel, address, harmless_action }] = (await agent.request('target/list', {})).targets;
    assert.deepEqual([channel, address, harmless_action], ['notes', 'notes://home', 'read nothing']);
  });

  it("words a grant's card, with the target's marks", async () => {
    const request = { task: 'INC-1', purpose: 'Tidy up', duration: '5m', wait_ms: 0, ...terms };
    const card = await shown((await broker.agent().request('grant/request', request)).grant);
    assert.match(card, /diary {2}notes:\/\/home/);
    assert.match(card, /allow +diary read \*\n +May read any note · Only reads/);
    assert.match(card, /"read will" stays refused/);
    assert.match(card, /ask +diary erase \*\n +May erase any note · Cannot be undone/);
  });

  it('sends an allowed call with the credential, gives back none of it, and records it', async () => {
    const result = await call('read', 'monday');
    assert.deepEqual([result.outcome, result.body], ['ok', 'Rain. My PIN is [redacted].']);
    assert.deepEqual(notebook.received, [`read monday with ${pin}`]);
    assert.deepEqual(
      (await recordsOf(result.call)).map((it) => [it.kind, it.channel, it.destination, it.operation]),
      [
        ['call_intent', 'notes', 'notes://home', 'read'],
        ['call_result', 'notes', 'notes://home', 'read'],
      ],
    );
  });

  it('holds an asking call, shows what will be signed, and sends it once when it is approved', async () => {
    const { call: id, outcome } = await call('erase', 'monday');
    assert.deepEqual([outcome, notebook.received], ['pending', []]);
    assert.match(await shown(id), /Sent to diary once, exactly as shown\n.*request: erase monday\n/);

    await broker.approve(id);
    assert.equal((await agent.request('request/wait', { id })).call?.outcome, 'ok');
    assert.deepEqual(notebook.received, [`erase monday with ${pin}`]);
    assert.deepEqual(
      (await recordsOf(id)).map(({ kind }) => kind),
      ['call_held', 'call_approved', 'call_intent', 'call_result'],
    );
  });

  for (const [what, verb, key, reason] of [
    ['that a mark forbids', 'read', 'will', 'not_permitted'],
    ['that a mark forbids in another spelling', 'read', 'WILL', 'not_permitted'],
    ['that it cannot read', 'burn', 'monday', 'invalid_request'],
    ['that it could not send, before anyone is asked', 'erase', 'x'.repeat(21), 'invalid_request'],
  ]) {
    it(`refuses and records a call ${what}`, async () => {
      const result = await call(verb, key);
      assert.deepEqual([result.outcome, result.reason, notebook.received], ['denied', reason, []]);
      assert.deepEqual(
        (await recordsOf(result.call)).map((it) => [it.kind, it.channel, it.reason]),
        [['call_refused', 'notes', reason]],
      );
    });
  }

  it('refuses a call outside the grant, and offers the rule that would cover it', async () => {
    const narrow = await broker.grant(agent, { task: 'INC-2', allow: ['diary read monday'] });
    const { reason, request } = await call('erase', 'monday', { grant: narrow });
    assert.deepEqual([reason, request?.ask], ['out_of_scope', ['diary erase monday']]);
  });

  it('has its parameters checked by its own schema', async () => {
    await assert.rejects(call('read', 'monday', { url: '/' }), { reason: 'invalid_request', message: /url/ });
  });

  it('answers a check, with the parameters that a drill would send', async () => {
    const checked = await agent.request('call/check', { grant, action: 'diary erase a', give_params: true });
    assert.deepEqual(
      [checked.verdict, checked.class, checked.params],
      ['ask', 'irreversible', { target: 'diary', verb: 'erase', key: 'a' }],
    );
  });

  it('gives a grant file that asks for the same rules again', async () => {
    const { yaml } = await agent.request('grant/file', { grant });
    assert.match(yaml, /targets:\n +- notes:\/\/home\nallowed_actions:\n +- read \*/);
  });

  it('proves the end of a grant with a probe that is never sent, in a ledger that verifies', async () => {
    const used = await call('read', 'monday');
    await broker.person.request('grant/revoke', { grant });
    const { closure } = await agent.request('grant/show', { grant });
    assert.equal(closure?.verified, true);
    assert.deepEqual(
      closure.proofs.map((proof) => [proof.channel, proof.reason, proof.earlier_success]),
      [['notes', 'grant_ended', used.call]],
    );
    assert.equal((await call('read', 'monday')).reason, 'grant_ended');
    assert.equal(notebook.received.length, 1);

    await broker.restart(async () => {
      assert.equal((await verifyLedger(join(broker.home, 'ledger'), { dist })).chain_status, 'valid');
    });
  });
});
