import { homedir } from 'node:os';
import { join } from 'node:path';
import { surroundings } from '../../../server/src/machine/paths';
import { hasReason } from '../../../server/src/protocol/errors';
import { ask, chooseFile, pick } from '../ui/prompts';
import type { Auth, ChannelName, CredentialSpec } from '../../../server/src/protocol/channel';

interface Prompts {
  text: (prompt: string, value?: string) => Promise<string>;
  hidden: (prompt: string) => Promise<string>;
}

interface CredentialForm {
  label: string;
  description?: string;
  read: (prompts: Prompts) => Auth | Promise<Auth>;
}

const kinds: Record<ChannelName, CredentialForm[]> = {
  http: [
    {
      label: 'Bearer token',
      read: async ({ hidden }) => ({ kind: 'bearer', secret: { value: await hidden('The token.') } }),
    },
    {
      label: 'Key in a header',
      read: async ({ text, hidden }) => ({
        kind: 'header',
        name: await text('The header’s name.', 'X-API-Key'),
        secret: { value: await hidden('The key.') },
      }),
    },
    {
      label: 'Key in the query',
      read: async ({ text, hidden }) => ({
        kind: 'query',
        name: await text('The parameter’s name.', 'api_key'),
        secret: { value: await hidden('The key.') },
      }),
    },
    {
      label: 'User and password',
      description: 'HTTP Basic',
      read: async ({ text, hidden }) => ({
        kind: 'basic',
        secret: { value: `${await text('The user.')}:${await hidden('The password.')}` },
      }),
    },
    {
      label: 'OAuth 2 client',
      read: async ({ text, hidden }) => ({
        kind: 'oauth2',
        token_url: await text('The token endpoint’s URL.'),
        client_id: await text('The client id.'),
        secret: { value: await hidden('The client secret.') },
      }),
    },
    {
      label: 'AWS access key',
      description: 'Signature Version 4',
      read: async ({ text, hidden }) => ({
        kind: 'aws-sigv4',
        region: await text('The region.', 'us-east-1'),
        service: await text('The service, such as logs.'),
        secret: { value: `${await text('The access key id.')}:${await hidden('The secret access key.')}` },
      }),
    },
    {
      label: 'Client certificate',
      description: 'a PEM file with its key',
      read: async () => ({
        kind: 'client-cert',
        secret: { value: (await chooseFile('Choose the PEM File')).text },
      }),
    },
    { label: 'No credential', read: () => ({ kind: 'none' }) },
  ],
  ssh: [
    {
      label: 'As ssh does',
      description: 'the keys and agent of your SSH config',
      read: () => ({ kind: 'ssh-config' }),
    },
    {
      label: 'Private key',
      description: 'copied into the vault',
      read: async () => ({
        kind: 'ssh-key',
        secret: { value: (await chooseFile('Choose the Private Key', join(homedir(), '.ssh'))).text },
      }),
    },
    { label: 'SSH agent', read: () => ({ kind: 'ssh-agent' }) },
    {
      label: 'Password',
      read: async ({ hidden }) => ({
        kind: 'ssh-password',
        secret: { value: await hidden('The password.') },
      }),
    },
  ],
};

export interface EnteredCredential {
  /** Its kind in words, such as `Bearer token`. */
  label: string;
  auth: Auth;
}

export async function askCredential(title: string, channel: ChannelName): Promise<EnteredCredential> {
  const { label, read } = await pick(title, 'How does Curfew log in?', kinds[channel]);
  const auth = await read({
    text: (prompt, value) => ask({ title, prompt, value }),
    hidden: (prompt) =>
      ask({ title, prompt: `${prompt} It goes into the vault, and no agent sees it.`, password: true }),
  });
  return { label, auth };
}

/** Hands a credential to `save`, and asks the person to unlock a key for as long as it is locked. */
export async function saveCredential<T>(
  title: string,
  credential: EnteredCredential,
  save: (spec: CredentialSpec) => Thenable<T>,
): Promise<T> {
  try {
    return await save({ auth: [credential.auth], surroundings: surroundings() });
  } catch (error) {
    if (!hasReason(error, 'key_locked')) throw error;
    const passphrase = await ask({ title, prompt: `${error.message} Type its passphrase.`, password: true });
    Object.assign(credential.auth, { passphrase });
    return saveCredential(title, credential, save);
  }
}
