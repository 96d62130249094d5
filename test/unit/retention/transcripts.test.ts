import assert from 'node:assert/strict';
import { Recorder } from '../../../server/src/core/recorder';
import type { Duty } from '../../../server/src/protocol/approver';
import { CurfewError } from '../../../server/src/protocol/errors';
import { publicKeyOf } from '../../../server/src/protocol/signing';
import { generateKey, logIn } from '../../../server/src/sdk/approver';
import { assertHas, day, type Rig, startRig } from './rig';

describe('a transcript', () => {
  let rig: Rig;
  beforeEach(async () => (rig = await startRig()));
  afterEach(() => rig.stop());

  async function ask(task = 'INC-1') {
    const agent = rig.agent();
    const terms = { task, purpose: 'Find it', duration: '30m', allow: ['billing GET /invoices/{id}'] };
    const { grant } = await agent.request('grant/request', { ...terms, wait_ms: 0 });
    const request = await rig.person.request('request/show', { id: grant });
    return {
      agent,
      grant,
      request,
      approve: (approver = rig.approver) => approver.approve(request, undefined, { transcript: true }),
      offer: (client = rig.person) => client.request('transcript/offer', { grant }),
      state: async () => (await rig.person.request('grant/show', { grant })).state,
    };
  }
  async function enrol(person: string, duties: Duty[]) {
    const key = generateKey();
    await rig.approver.enrol({ public_key: publicKeyOf(key), person, duties, label: 'terminal' });
    const client = rig.connect(3);
    return { client, approver: await logIn(client, key) };
  }
  const captures = async () => (await rig.person.request('capture/list', { all: true })).captures;
  const cases = async () => (await captures()).map((capture) => [capture.case, ...capture.readers]);

  it('is a capture of the task for its approver and 14 days, in force before the grant is', async () => {
    const { agent, grant, approve } = await ask();
    const firstCall = agent
      .request('request/wait', { id: grant })
      .then(() => rig.call(agent, grant, '/invoices/in_1?expand=lines'));
    await approve();
    const { content } = await rig.person.request('capture/read', { call: (await firstCall).call });
    assert.equal(atob(content.request!), `GET ${rig.url}/invoices/in_1?expand=lines`);
    const [capture] = await captures();
    assertHas(capture, { case: 'INC-1', selector: { task: 'INC-1' }, readers: ['on-call'], overdue: false });
    assert.equal(Date.parse(capture.expires_at) - rig.clock.now(), 14 * day);
  });

  it('can still be read after a new ledger is started, until it expires', async () => {
    const { agent, grant, approve } = await ask();
    await approve();
    const { call } = await rig.call(agent, grant, '/invoices/in_1');
    await rig.person.request('audit/succeed', { reason: 'Drill', force: true });
    await rig.restart();
    const { ledger, content } = await rig.person.request('capture/read', { call });
    assert.match(atob(content.body!), /^answer to \/invoices\/in_1/);
    assert.ok(ledger);
    assertHas((await rig.log({ kind: ['capture_read'] }))[0], { case: 'INC-1', ledger });
    rig.clock.sleep(14 * day);
    await assert.rejects(rig.person.request('capture/read', { call }), { reason: 'not_found' });
  });

  it('is not kept unless it is asked for', async () => {
    const { call } = await rig.incident('INC-1');
    assert.deepEqual(await captures(), []);
    await assert.rejects(rig.person.request('capture/read', { call }), { reason: 'not_found' });
  });

  it('does not start if the approval is too late, is badly signed, or cannot be recorded', async () => {
    const late = await ask();
    await rig.approver.deny(late.request);
    await assert.rejects(late.approve(), { reason: 'already_decided', message: /on-call denied it/ });

    const { request, approve, state } = await ask();
    const other = { ...request, lapses_at: '2099-01-01T00:00:00Z' };
    await assert.rejects(rig.approver.approve(other, undefined, { transcript: true }), /signature/);

    const recordAll = Reflect.get(Recorder.prototype, 'recordAll');
    Recorder.prototype.recordAll = function (events, options) {
      if (!events.some(({ kind }) => kind === 'grant_approved')) return recordAll.call(this, events, options);
      return Promise.reject(new CurfewError('no_space', 'The disk is full.'));
    };
    await assert.rejects(
      approve().finally(() => (Recorder.prototype.recordAll = recordAll)),
      { reason: 'no_space' },
    );
    assert.deepEqual([await captures(), await state()], [[], 'pending']);
  });

  it('covers the task’s later grants in either case, and is not started twice', async () => {
    const [first, second] = [await ask('INC-1'), await ask('inc-1')];
    assertHas(await second.offer(), { existing: [], needless: false, period: '14d' });
    await Promise.all([first.approve(), second.approve()]);
    assertHas(await second.offer(), { existing: await captures(), needless: true });
    assert.deepEqual(await cases(), [['INC-1', 'on-call']]);
    const { call } = await rig.call(second.agent, second.grant, '/invoices/in_1');
    assert.equal((await rig.person.request('capture/read', { call })).case, 'INC-1');
  });

  it('is started again for another approver, and for a grant that would outlast it', async () => {
    await (await ask()).approve();
    const dana = await enrol('dana', ['approve', 'audit', 'retain']);
    const second = await ask();
    assertHas(await second.offer(dana.client), { existing: await captures(), needless: false });
    await second.approve(dana.approver);
    rig.clock.sleep(14 * day - 60_000);
    await (await ask()).approve();
    assert.deepEqual(await cases(), [
      ['INC-1', 'on-call'],
      ['INC-1 (2)', 'dana'],
      ['INC-1 (3)', 'on-call'],
    ]);
  });

  it('takes another name if a different capture has the task’s, however long that is', async () => {
    const task = 'x'.repeat(200);
    await rig.person.request('capture/approve', {
      ...{ case: task, selector: { task, target: 'other' }, readers: ['on-call'] },
      ...{ reason: 'Double charges', expires: '7d', review: '2d' },
    });
    const { approve, offer } = await ask(task);
    assertHas(await offer(), { existing: [], needless: false });
    await approve();
    const name = (await captures())[1].case;
    assert.match(name, /^x+ \(2\)$/);
    await rig.person.request('capture/end', { case: name, reason: 'Done' });
  });

  it('lasts no longer than the policy lets a capture', async () => {
    await rig.person.request('retention/set', { classes: { capture: { period: '3d' } } });
    const { approve, offer } = await ask();
    assert.equal((await offer()).period, '3d');
    await approve();
    assert.equal(Date.parse((await captures())[0].expires_at) - rig.clock.now(), 3 * day);
  });

  for (const [lacking, duty] of [
    ['audit', 'retain'],
    ['retain', 'audit'],
  ] as const) {
    it(`is refused, with the approval, to someone without the ${lacking} duty`, async () => {
      const { client, approver } = await enrol('sam', ['approve', duty]);
      const { approve, offer, state } = await ask();
      assert.match((await offer(client)).refusal!, new RegExp(`the ${lacking} duty`));
      await assert.rejects(approve(approver), { reason: 'not_permitted' });
      assert.deepEqual([await captures(), await state()], [[], 'pending']);
    });
  }
});
