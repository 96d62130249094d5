import type { Clock } from '../platform/clock';
import type { Action } from '../protocol/action';
import type { Channel } from './channel';
import type { CallProblem, Output } from './output';
import type { UnknownHostKey } from '../protocol/target';
import type { ConnectionSpec, CredentialSpec, Endpoint } from '../protocol/channel';

/** The part of a channel that reaches targets. It decides nothing: the gate has done that. */
export interface Sender<E extends Endpoint = Endpoint, A extends Action = Action> {
  /** Checks and pins what an approver gave. Throws a CurfewError that quotes no secret. */
  prepare(spec: ConnectionSpec, log: TestLog): Promise<Prepared<E>>;
  /** The same for a further or replacing credential. `current` has what the two share, such as a proxy's login. */
  prepareCredential(
    endpoint: E,
    spec: CredentialSpec,
    current: string | undefined,
    log: TestLog,
  ): Promise<string>;
  /**
   * Connects, and logs in where that does nothing else. Says what it saw, or throws a CurfewError. A channel
   * with `readOfPath` may be given that `read` to send: it says whether it succeeded, and nothing of the output.
   */
  test(endpoint: E, credential: string, log: CertificateLog, read?: A): Promise<string>;
  /** Never rejects, and never sends twice. All that it returns is scrubbed of the credential. */
  send(call: Sending<E, A>): Promise<Sent>;
  /** Drops a grant's connections, cookies and derived credentials. Its calls have settled. */
  release(grant: string): Released;
  close(): Promise<void>;
}

/** What an auditor needs to match a line of sshd's log. */
export interface IssuedCertificate {
  /** In decimal, as sshd logs it. */
  serial: string;
  keyId: string;
  lapsesAt: number;
}

export interface CertificateLog {
  /** Wait for this before using the certificate. If it rejects, do not use it. */
  certificate(issued: IssuedCertificate): Promise<unknown>;
}

/** For the logins that a channel tries while it prepares a target or a credential. */
export interface TestLog extends CertificateLog {
  /** Wait for this before logging in. If it rejects, do not log in. */
  login(address: string): Promise<unknown>;
}

export type Prepared<E extends Endpoint> =
  /** `credential` is opaque to all but its channel, and goes to the vault. Its format is permanent. */
  { endpoint: E; credential: string } | { unknownHostKey: UnknownHostKey };

export interface Sending<E extends Endpoint = Endpoint, A extends Action = Action> {
  endpoint: E;
  /** A changed value means a rotated credential: nothing made from the old one may serve. */
  credential: string;
  action: A;
  /** Connections, cookies and derived credentials are shared by one grant's calls and no others. */
  grant: { id: string; run: string; subject: string; endsAt: number };
  log: CertificateLog;
  /** The person's verified OIDC token, for token exchange. */
  subjectToken?: string;
  /** GET this instead, with no credential and none of the action's headers: a redirect to a listed host. */
  redirectTo?: URL;
  /** Asks for `Sent.request` and `Sent.input`. */
  keepInput?: boolean;
  /** Where the target's answer goes. */
  output: Output;
  timeoutMs: number;
  /** Cancels the call, queued or running. */
  signal: AbortSignal;
  /** Ask once, in the same tick as the write that starts the action. On false send nothing: `cancelled`. */
  maySend(): boolean;
}

export interface Sent {
  outcome: 'ok' | 'remote_error' | 'timeout' | 'cancelled' | 'transport_error' | 'partial' | 'unknown';
  /** False only if the action certainly did not leave. */
  sent: boolean;
  error?: CallProblem;
  /** For an interrupted call that was sent. `stopped` only if that was seen. */
  remote?: 'stopped' | 'may_still_run';
  status?: number;
  /** Lower-case names; no cookies, and no query in a location on another origin. */
  headers?: Record<string, string>;
  /** Never followed by the channel. `url` may be signed, so it reaches neither agent nor ledger. */
  redirect?: { url: URL; to: 'target' | 'listed_host' | 'elsewhere' };
  exitCode?: number;
  /** The signal that killed the remote process. */
  signal?: string;
  /** The action as text, such as a method and a whole URL, scrubbed as output is. */
  request?: string;
  /** The action's body or stdin, scrubbed as output is. */
  input?: Buffer;
}

export interface Released {
  /** Credentials made for the grant, and when the remote stops honouring each, if known. */
  derived: { kind: string; lapsesAt?: number; serial?: string }[];
}

/** Each channel's sender, opened at its first use: their libraries are a good part of the broker's memory. */
export class Senders {
  private readonly opened = new Map<Channel, Promise<Sender>>();

  constructor(private readonly clock: Clock) {}

  of(channel: Channel): Promise<Sender> {
    let sender = this.opened.get(channel);
    if (!sender) this.opened.set(channel, (sender = channel.openSender(this.clock)));
    return sender;
  }

  /** Drops all that the senders keep for a grant, and returns the credentials that they made for it. */
  async release(grant: string) {
    return (await Promise.all(this.opened.values())).flatMap((sender) => sender.release(grant).derived);
  }

  async close(): Promise<void> {
    await Promise.all([...this.opened.values()].map(async (sender) => (await sender).close()));
  }
}
