import assert from 'node:assert/strict';
import { join } from 'node:path';
import type { Machine } from '../../../server/src/broker/assemble';
import type { Duty } from '../../../server/src/protocol/approver';
import type { Params } from '../../../server/src/protocol/methods';
import type { Selector } from '../../../server/src/features/retention/protocol/schema';
import { publicKeyOf, signEnrolment } from '../../../server/src/protocol/signing';
import { generateKey, logIn } from '../../../server/src/sdk/approver';
import { eventually } from '../../support/eventually';
import { startHttpsServer } from '../../support/https-server';
import { startInProcess } from '../../support/in-process';

export const day = 86_400_000;
export const secret = 'planted-7d20c1e9aa';

/** Compares only the members that `expected` has. */
export function assertHas(actual: object | undefined, expected: object) {
  const shared = Object.entries(actual ?? {}).filter(([name]) => name in expected);
  assert.deepEqual(Object.fromEntries(shared), expected);
}

export type Rig = Awaited<ReturnType<typeof startRig>>;

/** A broker with one target. `clock.sleep` lets time pass without setting off the schedule. */
export async function startRig(machine: Partial<Pick<Machine, 'files'>> = {}) {
  const server = await startHttpsServer(
    ({ headers, path }, response) => response.end(`answer to ${path} for ${headers.authorization}`),
    { plain: true },
  );
  const broker = await startInProcess(machine);
  await broker.addTarget('billing', server, secret);
  const { person } = broker;
  type Agent = ReturnType<typeof broker.agent>;

  const call = (agent: Agent, grant: string, path: string) =>
    agent.request('call/http', { grant, method: 'GET', url: server.url + path });

  async function end(grant: string) {
    await person.request('grant/revoke', { grant });
    await eventually(async () =>
      assert.equal((await broker.log({ grant, kind: ['grant_closed'] })).length, 1),
    );
  }

  async function exit(agent: Agent, grant: string) {
    const run = (await broker.log({ grant }))[0]?.run as string;
    agent.exit();
    await eventually(async () => {
      await person.request('overview/read', {});
      broker.clock.advance(500);
      assert.equal((await broker.log({ run, kind: ['run_ended'] })).length, 1);
    });
    return run;
  }

  const open = (agent: Agent, task: string, terms: Params<'grant/request'> = {}) =>
    broker.grant(agent, {
      task,
      purpose: `Purpose of ${task}`,
      allow: ['billing GET /invoices/{id}'],
      ...terms,
    });

  return {
    url: server.url,
    ...{ ...broker, call, open, end, exit },
    ledgerDir: join(broker.home, 'ledger'),

    /** A whole life: one run, one grant, a call, a refusal, the closure and the run's end. */
    async incident(task: string, invoice = 'in_123') {
      const agent = broker.agent();
      const grant = await open(agent, task);
      const { call: id } = await call(agent, grant, `/invoices/${invoice}`);
      await call(agent, grant, '/admin');
      await end(grant);
      return { grant, call: id, run: await exit(agent, grant) };
    },

    /** Runs a pass, and gives its results by class. */
    async pass(options: Params<'retention/run'> = {}) {
      const { classes, result, error } = await person.request('retention/run', options);
      assert.equal(result, 'done', error);
      return Object.fromEntries(classes.map((each) => [each.class, each])) as Record<
        (typeof classes)[number]['class'],
        (typeof classes)[number]
      >;
    },

    hold: (name: string, selector: Selector) =>
      person.request('hold/place', { case: name, selector, authority: 'General counsel', review: '90d' }),

    kinds: async (filter: Parameters<typeof broker.log>[0]) =>
      (await broker.log(filter)).map(({ kind }) => kind),

    /** Another person's logged-in client. */
    async enrol(name: string, duties: Duty[]) {
      const key = generateKey();
      const enrolee = { public_key: publicKeyOf(key), person: name, duties, label: 'terminal' };
      await person.request('approver/enrol', signEnrolment(broker.key, broker.store, enrolee));
      return broker.connect(3, (client) => logIn(client, key));
    },

    async stop() {
      await broker.close();
      await server.stop();
      assert.deepEqual(broker.reported, []);
    },
  };
}
