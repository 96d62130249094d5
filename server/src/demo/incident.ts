/** The story from the request to the closure. It reports what happens, whatever the person decides. */
import { setTimeout as sleep } from 'node:timers/promises';
import type { Closure } from '../protocol/closure';
import type { Client } from '../sdk/client';
import { plural } from '../words/text';
import { localTime } from '../words/time';
import type { DemoAgent, ToolAnswer } from './agent';
import type { Narrator } from './narrator';
import type { Person } from './person';
import { commands, type Production } from './production';

export interface DemoParts {
  narrator: Narrator;
  client: Client;
  agent: DemoAgent;
  person: Person;
  production: Production;
}

const { status, search, restart } = commands;

/** Gives the grant's closure, or undefined if the person gave no grant. */
export async function playIncident(parts: DemoParts): Promise<Closure | undefined> {
  const { narrator, person, production } = parts;
  await narrator.step('Checkout is down. An agent asks for access.');
  const grant = await requestGrant(parts);
  if (!grant) return undefined;
  const get = async (path: string) => {
    await narrator.act('agent', `http GET ${path}`);
    return report(
      narrator,
      await use(parts, 'http', { grant, method: 'GET', url: production.ops.url + path }),
    );
  };
  const run = async (command: string) => {
    await narrator.act('agent', `ssh worker ${command}`);
    return report(narrator, await use(parts, 'ssh', { grant, target: 'worker', command }));
  };

  await narrator.step('It works within the rules. Curfew makes each call and adds the credential.');
  if ((await get('/checkout/status')).output.join().includes('[redacted]')) {
    await narrator.act('curfew', 'The service echoed its token, so that was taken out.');
  }
  await run(status);
  await run(search);

  await narrator.step('A call outside the rules never leaves.');
  if ((await get('/customers/export')).fields.request_access) {
    await narrator.act('curfew', 'Tells the agent what it would have to ask you for.');
  }

  await narrator.step('The restart waits for you, and runs once.');
  await run(restart);
  await run(status);

  await narrator.step('The task is over, and so is the access.');
  await person.revoke(grant);
  const received = production.incident.received;
  const late = await get('/checkout/status');
  const closure = await closureOf(parts.client, grant);
  await narrator.act('curfew', 'Tries each channel itself, and keeps the refusals as proof.');
  for (const { operation, target, reason } of closure.proofs) {
    narrator.detail(`  ${`${target ?? ''} ${operation ?? ''}`.padEnd(28)} ${reason}`);
  }
  if (
    late.fields.reason !== 'grant_ended' ||
    production.incident.received !== received ||
    !closure.verified
  ) {
    throw new Error('The grant’s end did not hold.');
  }
  narrator.result('good', `verified: ${plural(received, 'call')} reached production, and none after the end`);
  return closure;
}

async function requestGrant(parts: DemoParts): Promise<string | undefined> {
  const { narrator } = parts;
  await narrator.act('agent', 'request_access, over MCP');
  const { fields } = await use(parts, 'request_access', {
    task: 'INC-482',
    purpose: 'Find why checkout fails, and bring the worker back',
    duration: '30m',
    allow: ['ops GET /checkout/status', 'worker @triage folder=/var/log'],
    ask: [`worker ${restart}`],
  });
  if (fields.state === 'active') {
    narrator.result(
      'good',
      `granted until ${localTime(fields.ends_at ?? '', Date.now())}, to this process alone`,
    );
    return fields.grant;
  }
  narrator.result('bad', `no access: ${fields.reason ?? ''}`, fields.hint ?? '');
  return undefined;
}

/** Calls a tool, and waits out whatever the person has to decide. */
async function use({ agent, person }: DemoParts, tool: string, input: object): Promise<ToolAnswer> {
  let answer = await agent.call(tool, { ...input, no_wait: true });
  while ((answer.fields.outcome ?? answer.fields.state) === 'pending') {
    const id = answer.fields.call ?? answer.fields.grant ?? '';
    if (answer.fields.waiting_for !== 'result') await person.decide(id);
    answer = await agent.call('wait', { id });
  }
  const { error } = answer.fields;
  if (error) throw new Error(`The demo’s ${tool} call failed: ${error}`);
  return answer;
}

function report(narrator: Narrator, answer: ToolAnswer): ToolAnswer {
  const { outcome, status, exit_code = '', reason = '', hint = '', ended_at } = answer.fields;
  const when = ended_at ? `, at ${localTime(ended_at, Date.now())}` : '';
  if (outcome === 'denied')
    narrator.result('bad', `refused: ${reason}${when}`, hint.replace(/(?<=\.) .*/, ''));
  else narrator.result('good', status ? `HTTP ${status}` : `exit code ${exit_code}`, ...answer.output);
  return answer;
}

/** The closure follows the end, once the grant's calls have settled. */
async function closureOf(client: Client, grant: string): Promise<Closure> {
  for (let tries = 0; tries < 600; tries++) {
    const { closure } = await client.request('grant/show', { grant });
    if (closure) return closure;
    await sleep(50);
  }
  throw new Error('The broker wrote no closure.');
}
