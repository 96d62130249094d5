import { invalid } from '../../protocol/errors';

/** What one would type after `ssh`. The configuration fills in the rest. */
export interface Destination {
  name: string;
  user?: string;
  port?: number;
}

// Narrow, because names reach the arguments of `ssh` and the shell line of a ProxyCommand.
const shape =
  /^(?:ssh:\/\/)?(?:(\w[\w.@+-]*)@)?(?:(\w[\w.+-]*)|\[(\w[\w.:%-]*|::[\w.:]*)\])(?::(\d{1,5}))?\/?$/i;

/** Reads a target's URL or one entry of ProxyJump. The error does not quote it: it may hold a password. */
export function parseDestination(text: string): Destination {
  const [, user, plain, bracketed, digits] = shape.exec(text.replaceAll('%40', '@')) ?? [];
  const name = plain ?? bracketed;
  const port = digits === undefined ? undefined : Number(digits);
  if (name === undefined || (port !== undefined && (port < 1 || port > 65535))) {
    throw invalid(
      'That is not an SSH address.',
      'Use ssh://user@host[:port] or ssh://ALIAS, with no password or path.',
    );
  }
  return { name, user, port };
}

export function describe({ host, port }: { host: string; port: number }): string {
  return `${host.includes(':') ? `[${host}]` : host}:${port}`;
}

export function addressOfHop({ user, host, port }: { user: string; host: string; port: number }): string {
  return `ssh://${user}@${host.includes(':') ? `[${host}]` : host}${port === 22 ? '' : `:${port}`}`;
}
