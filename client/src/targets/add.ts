import { homedir } from 'node:os';
import * as vscode from 'vscode';
import type { Params } from '../../../server/src/protocol/methods';
import { Name } from '../../../server/src/protocol/target';
import type { Broker } from '../broker/broker';
import { ask, chooseFile, confirm, pick, tell, withProgress } from '../ui/prompts';
import { explain, plain } from '../ui/text';
import { askCredential, type EnteredCredential, saveCredential } from './credentials';
import { sshHosts } from './ssh-hosts';
import type { ChannelName } from '../../../server/src/protocol/channel';

const title = 'Add Target';

type TargetDraft = Omit<Params<'target/add'>, 'auth' | 'surroundings'> & { environment: string };

export async function addTarget(broker: Broker): Promise<void> {
  const taken = (await broker.read()).targets.map(({ name }) => name);
  const { channel, url } = await askAddress();
  const name = await askName(url, taken);
  const environment = await askEnvironment();
  const credential = await askCredential(title, channel);

  const draft: TargetDraft = { name, url, environment };
  const facts = `Address: ${url}\nEnvironment: ${environment}\nLogin: ${credential.label}`;
  await confirm(
    `Add the target ${name}?`,
    `${facts}\n\nAgents will be able to ask for access to it.`,
    'Add Target',
  );
  await save(broker, draft, credential);
  await test(broker, draft, credential);
}

const addressPrompts: Record<ChannelName, [scheme: string, prompt: string, example: string]> = {
  http: ['https', 'The API’s address, with a base path if you wish.', 'https://ops.example.com/api'],
  ssh: ['ssh', 'The login, as you would give it to ssh.', 'deploy@worker.example.com:22'],
};

async function askAddress(): Promise<{ channel: ChannelName; url: string }> {
  const aliases = sshHosts(homedir()).map((alias) => ({ label: `$(server) ${plain(alias)}`, alias }));
  const chosen = await pick<vscode.QuickPickItem & { alias?: string; channel?: ChannelName }>(
    title,
    'What should agents be able to ask for?',
    [
      { label: '$(globe) HTTP API…', channel: 'http' },
      { label: '$(terminal) SSH Host…', channel: 'ssh' },
      { label: 'from your SSH config', kind: vscode.QuickPickItemKind.Separator },
      ...aliases,
    ],
  );
  if (chosen.alias) return { channel: 'ssh', url: `ssh://${chosen.alias}` };
  const channel = chosen.channel ?? 'ssh';
  const [scheme, prompt, placeHolder] = addressPrompts[channel];
  const complete = (text: string) => (text.includes('://') ? text : `${scheme}://${text}`);
  const check = (text: string) => {
    const address = URL.canParse(complete(text)) ? new URL(complete(text)) : undefined;
    if (!address?.protocol.startsWith(channel)) return `Write it as ${placeHolder}.`;
    return address.password ? 'Leave the password out. It is asked for later.' : undefined;
  };
  return { channel, url: complete(await ask({ title, prompt, placeHolder, check })) };
}

function askName(url: string, taken: string[]): Promise<string> {
  const value = /^\w+:\/\/(?:[^@/]*@)?([a-z][\w-]*)/i.exec(url)?.[1];
  const check = (name: string) => {
    if (taken.includes(name)) return 'A target has this name already.';
    return Name.safeParse(name).success
      ? undefined
      : 'Use up to 63 letters, digits, dots, dashes and underscores.';
  };
  return ask({ title, prompt: 'A short name, which rules will use.', value, check });
}

async function askEnvironment(): Promise<string> {
  const other = { label: 'Another…', description: 'treated as production, unless known to be otherwise' };
  const known = ['production', 'staging', 'development'].map((label) => ({ label }));
  const chosen = await pick(title, 'Which environment is it in?', [...known, other]);
  return chosen === other ? ask({ title, prompt: 'The environment’s label.' }) : chosen.label;
}

/** Each host key that is not trusted yet is shown before anything is saved. */
async function save(broker: Broker, draft: TargetDraft, credential: EnteredCredential): Promise<void> {
  const { unknown_host_key: key } = await saveCredential(title, credential, (spec) =>
    withProgress(`Adding ${draft.name}…`, () => broker.request('target/add', { ...draft, ...spec })),
  );
  if (!key) return;
  const detail = `${key.type}\n${key.fingerprint}\n\nCompare it with what the host’s owner gives you. Any other key will be refused.`;
  await confirm(`Is this the host key of ${key.host}:${key.port}?`, detail, 'Trust This Key');
  await save(broker, { ...draft, host_keys: [...(draft.host_keys ?? []), key.fingerprint] }, credential);
}

async function test(broker: Broker, draft: TargetDraft, credential: EnteredCredential): Promise<void> {
  const { name, url } = draft;
  try {
    const { message } = await withProgress(`Testing ${name}…`, () => broker.request('target/test', { name }));
    tell(`Added ${name}. ${message}`);
  } catch (error) {
    const buttons = url.startsWith('https:')
      ? (['Choose a CA File…', 'Remove It'] as const)
      : (['Remove It'] as const);
    const keep = { title: 'Keep It', isCloseAffordance: true };
    const choice = await vscode.window.showWarningMessage<vscode.MessageItem>(
      `Added ${name}, but its connection test failed.`,
      { modal: true, detail: explain(error) },
      ...buttons.map((title) => ({ title })),
      keep,
    );
    if (choice?.title === 'Remove It') await broker.request('target/remove', { name });
    if (choice?.title !== 'Choose a CA File…') return;
    const { path, text: ca } = await chooseFile('Choose the CA File');
    await confirm(`Trust this authority for ${name}?`, path, 'Trust It');
    await save(broker, { ...draft, ca, replace: true }, credential);
    await test(broker, draft, credential);
  }
}
