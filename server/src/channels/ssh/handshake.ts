// One hop: check the host's key, then log in.
import type { Duplex } from 'node:stream';
import type { AnyAuthMethod, Client, ServerHostKeyAlgorithm } from 'ssh2';
import { gatherWrites } from '../../protocol/gather-writes';
import { pacer } from '../../output/pace';
import { describe } from './destination';
import { SshFailure } from './failure';
import { asKeys, signWithSigners } from './internals';
import { loadSsh2 } from './keys';
import type { HopLogin } from './logins';
import { type HostKey, hostKeyOf } from './known-hosts';
import type { SshHop } from './schema';

/** In order of preference. */
export const hostKeyTypes = [
  'ssh-ed25519',
  'ecdsa-sha2-nistp256',
  'ecdsa-sha2-nistp384',
  'ecdsa-sha2-nistp521',
  'ssh-rsa',
];

interface Handshake {
  hop: SshHop;
  /** The host key types to ask for. */
  types: string[];
  /** Without one, the connection ends once the host has shown its key. */
  login?: HopLogin;
}

/** The host showed a key, and the handshake went no further. */
export class KeyShown extends SshFailure {
  constructor(
    hop: SshHop,
    readonly key: HostKey,
  ) {
    super(
      'host_key',
      `The host key of ${describe(hop)} has changed: it shows ${key.fingerprint}. No login was tried.`,
      'Someone may be intercepting. If the change is real, an approver removes the target and adds it again.',
    );
  }
}

export class NoSuchKeyType extends SshFailure {
  constructor(hop: SshHop) {
    super(
      'handshake',
      `${describe(hop)} has no host key that Curfew can check: host certificates and DSA are not supported.`,
      'The host needs to offer a plain Ed25519, ECDSA or RSA key.',
    );
  }
}

/** `open` is called last, so that no event of the stream is missed. The caller destroys the stream. */
export async function handshake(
  { hop, types, login }: Handshake,
  open: () => Promise<Duplex>,
): Promise<Client> {
  const client = new (await loadSsh2()).Client();
  const methods = login ? await authMethods(hop.user, login) : [];
  const sock = withGatheredWrites(await open());
  return new Promise((resolve, reject) => {
    let verified = false;
    const fail = (error: Error) => reject(classify(error, hop, verified));
    client.on('ready', () => {
      sock.on('data', pacer(sock));
      resolve(client);
    });
    client.on('error', fail);
    client.on('close', () => fail(new Error('the connection closed')));
    client.on('change password', () => fail(new Error('the password has expired')));
    client.connect({
      sock,
      username: hop.user,
      readyTimeout: 0,
      keepaliveInterval: 15_000,
      algorithms: { serverHostKey: types.flatMap(algorithmsFor) },
      // Must return a plain boolean: ssh2 treats a promise as true.
      hostVerifier: (blob: Buffer): boolean => {
        const key = hostKeyOf(blob);
        verified = login !== undefined && hop.host_keys.includes(key.fingerprint);
        if (!verified) reject(new KeyShown(hop, key));
        return verified;
      },
      authHandler: (allowed: string[] | null) => {
        const next = methods.findIndex(({ type }) => allowed?.includes(type) ?? true);
        return next < 0 ? false : methods.splice(next, 1)[0];
      },
    });
    signWithSigners(client, (error) => reject(SshFailure.from(error, 'auth')));
  });
}

/** ssh2 writes each packet in three pieces, which would travel apart. */
function withGatheredWrites(stream: Duplex): Duplex {
  const write = stream.write.bind(stream) as (...args: unknown[]) => boolean;
  return Object.assign(stream, {
    write(...args: unknown[]) {
      gatherWrites(stream);
      return write(...args);
    },
  });
}

function algorithmsFor(type: string): ServerHostKeyAlgorithm[] {
  return type === 'ssh-rsa' ? ['rsa-sha2-512', 'rsa-sha2-256', 'ssh-rsa'] : [type as ServerHostKeyAlgorithm];
}

/** `none` comes first because its refusal lists what the server takes. */
async function authMethods(username: string, { signers, password }: HopLogin): Promise<AnyAuthMethod[]> {
  const keys = await asKeys(signers);
  const methods: AnyAuthMethod[] = [
    { type: 'none', username },
    ...keys.map((key) => ({ type: 'publickey' as const, username, key })),
  ];
  if (password === undefined) return methods;
  // The password answers the first hidden prompt. Any other asks for something else, such as a code.
  const answers = [password];
  return [
    ...methods,
    { type: 'password', username, password },
    {
      type: 'keyboard-interactive',
      username,
      prompt: (_name, _instructions, _language, prompts, finish) =>
        finish(prompts.map(({ echo }) => (echo ? '' : (answers.pop() ?? '')))),
    },
  ];
}

function classify(error: NodeJS.ErrnoException, hop: SshHop, verified: boolean): SshFailure {
  const where = describe(hop);
  if (error instanceof SshFailure) return error;
  if (verified) {
    const hint = 'Check the user name and the credential. `curfew target rotate` replaces the credential.';
    return new SshFailure('auth', `${where} refused the login as ${hop.user}: ${error.message}.`, hint);
  }
  if (error.message.includes('no matching host key format')) return new NoSuchKeyType(hop);
  if (error.message.startsWith('Handshake failed'))
    return new SshFailure('handshake', `${where}: ${error.message}.`);
  const hint = 'Check the address, and any VPN that it needs.';
  if (error.syscall === 'getaddrinfo')
    return new SshFailure('dns', `The name ${hop.host} does not resolve.`, hint);
  if (error.syscall === 'connect' || error instanceof AggregateError) {
    return new SshFailure('connect', `Cannot connect to ${where}: ${error.code ?? error.message}.`, hint);
  }
  return new SshFailure('dropped', `${where} did not complete an SSH handshake: ${error.message}.`, hint);
}
