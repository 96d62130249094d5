/** `curfew demo`: one incident, played by the real broker in a store that is thrown away. */
import spawn from 'cross-spawn';
import { randomBytes } from 'node:crypto';
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { logIn } from '../sdk/approver';
import type { Client } from '../sdk/client';
import { connectLocal, stopBroker } from '../sdk/local';
import { setUp } from '../sdk/set-up';
import { startAgent } from './agent';
import { playAudit } from './audit';
import { type DemoParts, playIncident } from './incident';
import { type AskPerson, type DemoFolders, Narrator } from './narrator';
import { Person } from './person';
import { type Production, startProduction } from './production';

export interface DemoOptions {
  dist: string;
  output: NodeJS.WriteStream;
  /** Without it, the demo plays the person too. */
  ask?: AskPerson;
  /** Whether to open VS Code, if `code` is on PATH. */
  editor: boolean;
}

/** Rejects if one of Curfew's promises is seen to fail. */
export async function runDemo({ dist, output, ask, editor }: DemoOptions) {
  const narrator = new Narrator(output, ask);
  narrator.say(
    'Curfew lends an AI agent access to production for one task, takes it back,',
    'and proves both. In this demo the broker is real, the agent is scripted, and',
    'two small servers on this machine stand in for production.',
  );
  if (!ask) narrator.say('Nobody is at a terminal, so the demo plays your part too.');

  const folder = scratchFolder();
  const place = { folder, home: join(folder, 'store'), dist };
  const production = await startProduction();
  const agent = startAgent(place);
  try {
    const parts = { narrator, production, agent, ...(await setUpStore(narrator, place, production, editor)) };
    const closure = await playIncident(parts);
    await parts.client.request('audit/checkpoint', {});
    const audit = await playAudit(narrator, place);
    await conclude(parts);
    return { closure, restarts: production.incident.restarts, ...audit };
  } finally {
    agent.stop();
    await stopBroker(place);
    production.stop();
  }
}

/** It is deleted however the demo ends. A broker exits when its store is deleted. */
function scratchFolder(): string {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), 'curfew-demo-')));
  process.once('exit', () => rmSync(folder, { recursive: true, force: true, maxRetries: 5 }));
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.once(signal, () => process.exit(130));
  return folder;
}

async function setUpStore(narrator: Narrator, place: DemoFolders, production: Production, editor: boolean) {
  await narrator.step('You give Curfew two targets and their credentials.');
  const passphrase = `demo-${randomBytes(2).toString('hex')}`;
  const keyFile = join(place.folder, 'master.key');
  const { key } = await setUp({ ...place, person: 'you', org: 'demo', keyFile, passphrase });
  const client = await connectLocal(place);
  const person = new Person(narrator, client, await logIn(client, key));
  await addTargets(narrator, client, place, production);

  if (editor && (await openEditor(place))) {
    await narrator.act('you', 'In the new VS Code window, press F1 and run “Curfew: Enrol This Editor”.');
    narrator.detail(`The passphrase is ${passphrase}`);
    await person.awaitEditor();
  }
  return { client, person };
}

async function addTargets(
  narrator: Narrator,
  client: Client,
  { folder }: DemoFolders,
  { ops, worker }: Production,
) {
  const surroundings = { home: folder, path: process.env.PATH ?? '' };
  const bearer = { kind: 'bearer', secret: { value: ops.token } } as const;
  await client.request('target/add', { name: 'ops', url: ops.url, auth: [bearer], surroundings });
  await narrator.act('you', `curfew target add ops ${ops.url} --auth bearer`);
  const key = { kind: 'ssh-key', secret: { value: worker.key } } as const;
  const login = { url: worker.url, auth: [key], host_keys: [worker.hostKey] };
  await client.request('target/add', { name: 'worker', ...login, surroundings });
  await narrator.act('you', `curfew target add worker ${worker.url} --auth ssh-key`);
}

async function conclude({ narrator, agent, person, production }: DemoParts): Promise<void> {
  if (agent.heard.some((text) => text.includes(production.ops.token)))
    throw new Error('The agent saw a credential.');
  narrator.say('', 'The agent never held a credential, and has no access left.');
  if (person.hasEditor) {
    narrator.say('“Curfew: Open Timeline” in VS Code shows all that happened.');
    await narrator.ask?.('Close that window when you have seen enough, then press Enter.');
  }
  narrator.say('For real work, start with `curfew init`, or with the Curfew view in VS Code.');
}

/**
 * Opens a VS Code window that touches none of the person's settings, extensions or store. Resolves with whether
 * `code` is on PATH and accepted the command.
 */
function openEditor({ folder, home, dist }: DemoFolders): Promise<boolean> {
  const [data, workspace] = [join(folder, 'editor'), join(folder, 'INC-482')];
  mkdirSync(join(data, 'User'), { recursive: true });
  mkdirSync(workspace);
  const settings = {
    'curfew.home': home,
    'security.workspace.trust.enabled': false,
    'workbench.startupEditor': 'none',
    'telemetry.telemetryLevel': 'off',
  };
  writeFileSync(join(data, 'User', 'settings.json'), JSON.stringify(settings));
  const flags = [
    ...['--new-window', '--user-data-dir', data, '--extensions-dir', join(data, 'extensions')],
    // Keeps the editor's key out of the person's keychain.
    '--use-inmemory-secretstorage',
    `--extensionDevelopmentPath=${dirname(dist)}`,
  ];
  return new Promise((resolve) => {
    spawn('code', [...flags, workspace], { stdio: 'ignore' })
      .on('error', () => resolve(false))
      .on('exit', (code) => resolve(code === 0));
  });
}
