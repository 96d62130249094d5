/** Each takes the key of the row that a command was run on, and asks when there is none. */
import type * as vscode from 'vscode';
import type { GrantView } from '../../../server/src/protocol/grant';
import type { PendingRequest } from '../../../server/src/protocol/request';
import type { RunView } from '../../../server/src/protocol/run';
import { cardOf, environmentNames } from '../../../server/src/words/card';
import { targetLine } from '../../../server/src/words/labels';
import { joined, plural } from '../../../server/src/words/text';
import type { Broker } from '../broker/broker';
import { environmentsOfGrants, grantStatus } from '../sidebar/grants';
import { Cancelled, keyOf } from '../ui/commands';
import { pick, tell } from '../ui/prompts';
import { plain } from '../ui/text';

export interface KeyedItem extends vscode.QuickPickItem {
  key: string;
}

export async function choose(title: string, noun: string, choices: KeyedItem[], hint = ''): Promise<string> {
  if (choices.length === 0) {
    tell(`There is no ${noun}.`);
    throw new Cancelled();
  }
  const items = choices.map(({ key, label, description = '', detail }) => ({
    key,
    label: plain(label),
    description: plain(description),
    detail: detail && plain(detail),
  }));
  return (await pick(title, `Which ${noun}? ${hint}`.trim(), items)).key;
}

const kindsOfGrant = {
  'active grant': ({ state }: GrantView) => state === 'active',
  'closed grant': ({ closure }: GrantView) => closure !== undefined,
  grant: ({ approved_at }: GrantView) => approved_at !== undefined,
};

export async function chooseGrant(
  broker: Broker,
  row: unknown,
  title: string,
  kind: keyof typeof kindsOfGrant,
) {
  const describe = (grant: GrantView) => ({
    key: grant.grant,
    label: grant.task,
    description: joined(grantStatus(grant, Date.now()), environmentsOfGrants(grant), grant.actor),
    detail: grant.purpose,
  });
  return (
    keyOf(row) ?? choose(title, kind, (await broker.read()).grants.filter(kindsOfGrant[kind]).map(describe))
  );
}

export async function chooseRun(broker: Broker, row: unknown, title: string) {
  const given = keyOf(row);
  if (given !== undefined) return given;
  const { runs, grants } = await broker.read();
  const describe = ({ run, actor, process: { pid, script, executable } }: RunView) => ({
    key: run,
    label: pid === process.pid ? 'This window’s agent' : actor,
    description: plural(
      grants.filter((grant) => grant.run === run && grant.state === 'active').length,
      'live grant',
    ),
    detail: pid === process.pid ? actor : (script ?? executable),
  });
  return choose(title, 'running agent', runs.map(describe), 'One is listed once it has used a Curfew tool.');
}

/** A run to give access to, which may be this window's agent before it has made any call. */
export async function chooseReceiver(broker: Broker, title: string) {
  await broker.request('run/own', {});
  return chooseRun(broker, undefined, title);
}

export async function chooseRequest(broker: Broker, row: unknown, title: string) {
  const given = keyOf(row);
  if (given !== undefined) return given;
  const describe = (request: PendingRequest) => {
    const card = cardOf(request);
    const detail = `${environmentNames(card)} · ${card.task} · ${card.agent.name}`;
    return { key: card.id, label: card.label, detail };
  };
  const { requests } = await broker.read();
  const only = requests.length === 1 ? requests[0]?.id : undefined;
  return only ?? choose(title, 'waiting request', requests.map(describe));
}

export async function chooseTarget(broker: Broker, row: unknown, title: string) {
  const { targets } = await broker.read();
  const choices = targets.map((each) => ({
    key: each.name,
    label: each.name,
    description: targetLine(each),
  }));
  const name = keyOf(row) ?? (await choose(title, 'target', choices));
  const target = targets.find((other) => other.name === name);
  if (!target) throw new Error(`There is no target named ${name}.`);
  return target;
}
