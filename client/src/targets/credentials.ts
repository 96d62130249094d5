import { homedir } from 'node:os';
import { join } from 'node:path';
import { surroundings } from '../../../server/src/machine/paths';
import type { Auth, ChannelName, CredentialSpec } from '../../../server/src/protocol/channel';
import { hasReason } from '../../../server/src/protocol/errors';
import type { Fields } from '../forms/fields';
import { ask } from '../ui/prompts';

interface Inputs {
  text: (label: string, initial?: string) => string;
  hidden: (label: string) => string;
  file: (label: string, folder?: string) => string;
}

interface Login {
  label: string;
  read: (inputs: Inputs) => Auth;
}

const logins: Record<ChannelName, [Login, ...Login[]]> = {
  http: [
    { label: 'Bearer token', read: ({ hidden }) => ({ kind: 'bearer', secret: { value: hidden('Token') } }) },
    {
      label: 'Key in a header',
      read: ({ text, hidden }) => ({
        kind: 'header',
        name: text('Header', 'X-API-Key'),
        secret: { value: hidden('Key') },
      }),
    },
    {
      label: 'Key in the query',
      read: ({ text, hidden }) => ({
        kind: 'query',
        name: text('Parameter', 'api_key'),
        secret: { value: hidden('Key') },
      }),
    },
    {
      label: 'User and password',
      read: ({ text, hidden }) => ({
        kind: 'basic',
        secret: { value: `${text('User')}:${hidden('Password')}` },
      }),
    },
    {
      label: 'OAuth 2 client',
      read: ({ text, hidden }) => ({
        kind: 'oauth2',
        token_url: text('Token endpoint'),
        client_id: text('Client id'),
        secret: { value: hidden('Client secret') },
      }),
    },
    {
      label: 'AWS access key',
      read: ({ text, hidden }) => ({
        kind: 'aws-sigv4',
        region: text('Region', 'us-east-1'),
        service: text('Service'),
        secret: { value: `${hidden('Access key id')}:${hidden('Secret access key')}` },
      }),
    },
    {
      label: 'Client certificate',
      read: ({ file }) => ({ kind: 'client-cert', secret: { value: file('PEM file with its key') } }),
    },
    { label: 'No credential', read: () => ({ kind: 'none' }) },
  ],
  ssh: [
    { label: 'As ssh does, by your SSH config', read: () => ({ kind: 'ssh-config' }) },
    {
      label: 'Private key',
      read: ({ file }) => ({ kind: 'ssh-key', secret: { value: file('Key file', join(homedir(), '.ssh')) } }),
    },
    { label: 'SSH agent', read: () => ({ kind: 'ssh-agent' }) },
    {
      label: 'Password',
      read: ({ hidden }) => ({ kind: 'ssh-password', secret: { value: hidden('Password') } }),
    },
  ],
};

/** Adds the fields of a credential for the target at `address`, and gives what they hold. */
export function credentialFields(fields: Fields, channel: ChannelName, address: string): Auth {
  const help = 'It goes into the vault, and no agent sees it.';
  return fields.choice('Login', logins[channel]).read({
    text: (label, initial) => fields.text(label, { initial }),
    hidden: (label) => fields.secret(label, `${label} for ${address || 'the target'}.`, { help }),
    file: (label, folder) => fields.file(label, { folder, help }),
  });
}

/** One form's way to hand over a credential. It asks the person to unlock a key for as long as that is locked. */
export function keyUnlocker(title: string) {
  let passphrase: string | undefined;
  return async <T>(auth: Auth, save: (spec: CredentialSpec) => Promise<T>): Promise<T> => {
    const isLockable = ['client-cert', 'ssh-config', 'ssh-key'].includes(auth.kind);
    for (;;) {
      try {
        return await save({
          auth: [{ ...auth, ...(isLockable && { passphrase }) }],
          surroundings: surroundings(),
        });
      } catch (error) {
        if (!hasReason(error, 'key_locked')) throw error;
        passphrase = await ask({ title, prompt: `${error.message} Type its passphrase.`, password: true });
      }
    }
  };
}
