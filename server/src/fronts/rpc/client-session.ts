import { randomBytes } from 'node:crypto';
import { basename } from 'node:path';
import type { RefusedTokens } from './refused-tokens';
import { lacksDuty } from '../../core/identity/approvers';
import type { Caller } from '../../core/identity/caller';
import type { RunProcess } from '../../protocol/run';
import type { Run } from '../../core/identity/runs';
import { disabledError } from '../../core/identity/subjects';
import type { ApproverView } from '../../protocol/approver';
import { CurfewError, isCurfewError } from '../../protocol/errors';
import type { Author } from '../../protocol/events/grants';
import type { Access } from '../../protocol/declare';
import { isSigned, loginMessage } from '../../protocol/signing';
import type { Token } from '../../protocol/subject';
import type { BrokerParts } from './broker-parts';
import type { Peer } from './service';

/** In a record, a local user who did not prove who they are. No person's name can hold a colon. */
export const unknownPerson = 'local:unknown';

/** Who is at the other end of one connection, and what they have proved. Every proof is checked again at each use. */
export class ClientSession {
  /** The broker itself, proving an end. */
  isProbe = false;
  claimedName: string | undefined;
  private tokenSecret: string | undefined;
  private publicKey: string | undefined;
  private challenge: string | undefined;
  private conversation: string | undefined;
  private run: Run | undefined;
  private leasing: Promise<{ run: Run }> | undefined;
  private isClosed = false;
  private readonly closeListeners: (() => void)[] = [];

  constructor(
    private readonly parts: BrokerParts,
    readonly peer: Peer,
  ) {
    if (peer.transport === 'ws' && !parts.prober.isOwn(peer.token)) this.tokenSecret = peer.token;
  }

  get key(): ApproverView | undefined {
    return this.publicKey === undefined
      ? undefined
      : this.parts.state.approvers.withPublicKey(this.publicKey);
  }

  get approver(): ApproverView {
    const { key } = this;
    if (key) return key;
    throw new CurfewError(
      'not_permitted',
      'Only an approver may do this.',
      'Ask the person who approves your access.',
    );
  }

  /** The person whose key logged in, for the `by` of a record. */
  get person(): string {
    return this.approver.person;
  }

  /** Throws unless this connection may call a method with this access. */
  admit(access: Access): void {
    this.token();
    // After sleep, a request can come before the timer that would notice a lapsed lease.
    if (this.run && !this.parts.runs.renew(this.run)) this.parts.endings.endAllDue();
    if (access === 'agent') return;
    if (this.peer.transport === 'ws') {
      throw new CurfewError(
        'not_permitted',
        'WebSocket serves agents only.',
        "Do this on the broker's machine.",
      );
    }
    if (access === 'local') return;
    const { duties } = this.approver;
    if (access !== 'approver' && !duties.includes(access)) throw lacksDuty(access);
  }

  newChallenge(): string {
    return (this.challenge = randomBytes(32).toString('base64url'));
  }

  /** A challenge serves one attempt. */
  logIn(publicKey: string, signature: string): ApproverView {
    const { settings, approvers } = this.parts.state;
    const { challenge } = this;
    this.challenge = undefined;
    const key = approvers.withPublicKey(publicKey);
    if (!key || !challenge || !isSigned(loginMessage(settings.store, challenge), publicKey, signature)) {
      throw new CurfewError(
        'unauthenticated',
        'That is not a signature by an enrolled key.',
        'Enrol the key first.',
      );
    }
    this.publicKey = publicKey;
    return key;
  }

  /** On the local socket: from now on, act as this token's subject. */
  useToken(secret: string): void {
    if (this.peer.transport === 'ws') return;
    this.tokenSecret = secret;
    this.leaveRun();
    this.token();
  }

  /** On the local socket: from now on, act as the run of this conversation. */
  async useConversation(conversation: string): Promise<void> {
    if (this.needsLease) return;
    this.conversation = conversation;
    this.leaveRun();
    // An MCP server joins at once, so that its exit also ends the grants that the conversation's shell asks for.
    if (this.fromProcess((found) => found?.mcpServer)) await this.startRun().catch(ignoreRefusal);
  }

  /** Whether the OS does not say which process this is, so that its run is held by a secret. */
  get needsLease(): boolean {
    return this.peer.transport === 'ws' || this.fromProcess((found) => !found) === true;
  }

  /** For a client that needs a lease: resumes or starts a run, and returns its secret. */
  async lease(secret?: string): Promise<string | undefined> {
    if (this.peer.transport === 'ws') return this.token() && (await this.leaseRun(secret)).secret;
    if (secret === undefined) return undefined;
    // A local client may only be here to take access away, which a full disk must not prevent.
    return (await this.leaseRun(secret).catch(ignoreRefusal))?.secret;
  }

  close(): void {
    this.isClosed = true;
    if (this.run) this.parts.runs.disconnected(this.run, this);
    this.parts.watchers.all.delete(this);
    for (const listener of this.closeListeners.splice(0)) listener();
  }

  /** Calls `listener` when the connection closes, or now if it has. */
  onClose(listener: () => void): void {
    if (this.isClosed) listener();
    else this.closeListeners.push(listener);
  }

  /** Whose authority a request carries. A process's first such request starts its run. */
  async caller(personToken?: string): Promise<Caller> {
    const { state, personTokens } = this.parts;
    // Both from one token, though another may be given while the run starts.
    const own = this.ownSubject();
    const run = this.run ?? (await this.startRun());
    if (personToken === undefined) return { run, subject: own };
    const proof = await personTokens.verify(state.settings.issuer, personToken);
    if (state.subjects.get(own).disabled) throw disabledError(own);
    return { run, subject: proof.subject, delegation: { agent: own, proof } };
  }

  /** Like `caller`, for a process that has a run already. It starts none, so it works on a full disk. */
  knownCaller(): Caller | undefined {
    const { runs, state } = this.parts;
    const { tokenSecret, conversation } = this;
    const token = tokenSecret === undefined ? undefined : state.tokens.withSecret(tokenSecret);
    if (tokenSecret !== undefined && !token) return undefined;
    const run = this.run ?? this.fromProcess((found) => found && runs.known(found, { token, conversation }));
    return run && { run, subject: token?.subject ?? state.settings.person };
  }

  /** Who is taking access away. It waits for nothing and records nothing, so that an end is never held up. */
  author(): Author {
    const { key } = this;
    if (key) return { by: key.person, via: key.label };
    return { by: this.token()?.subject ?? this.localPerson(), via: this.processName() };
  }

  /** Has a request that was refused as unauthenticated recorded, if it came with a token that has ended. */
  noteRefusal(refusedTokens: RefusedTokens, method: string, params: unknown): void {
    const { peer, tokenSecret } = this;
    // Over WebSocket, `hello` renews the lease: the client sends it by itself, and the agent has tried nothing.
    if (tokenSecret === undefined || (method === 'hello' && peer.transport === 'ws')) return;
    const via = peer.transport === 'ws' ? peer.address : this.processName();
    if (!this.parts.state.registry.channels.some(({ name }) => method === `call/${name}`)) {
      refusedTokens.note(tokenSecret, { attempted: method === 'hello' ? 'connection' : 'request', via });
      return;
    }
    const { grant } = (params ?? {}) as { grant?: unknown };
    refusedTokens.note(tokenSecret, {
      attempted: 'call',
      via,
      grant: typeof grant === 'string' ? grant : undefined,
    });
  }

  notify(name: string, params: unknown): void {
    this.peer.notify(name, params);
  }

  /** With no key and no token, the caller is taken for the store's person only if nobody else uses the store. */
  private localPerson(): string {
    const { approvers, settings } = this.parts.state;
    const keyWasRemoved = this.publicKey !== undefined;
    const isShared = approvers.list().some(({ person }) => person !== settings.person);
    return keyWasRemoved || isShared ? unknownPerson : settings.person;
  }

  private ownSubject(): string {
    return this.token()?.subject ?? this.parts.state.settings.person;
  }

  private token(): Token | undefined {
    return this.tokenSecret === undefined ? undefined : validToken(this.parts, this.tokenSecret);
  }

  private async startRun(): Promise<Run> {
    const { runs, endings, deadlineTimer } = this.parts;
    const found = this.peer.transport === 'ws' ? undefined : runs.processes.find(this.peer.pid);
    if (!found) {
      // Requests that arrive together must not be given a run each.
      this.leasing ??= this.leaseRun().finally(() => (this.leasing = undefined));
      return (await this.leasing).run;
    }
    const { tokenSecret, claimedName, conversation } = this;
    // A conversation may be resumed before the timer has noticed that it was closed.
    if (found.sharedHost) endings.endAllDue();
    const run = await runs.ofProcess(found, { token: this.token(), claimedName, conversation });
    if (this.tokenSecret === tokenSecret && this.conversation === conversation) this.joinRun(run);
    else deadlineTimer.wake();
    return run;
  }

  private async leaseRun(secret?: string): Promise<{ run: Run; secret: string }> {
    const { peer, tokenSecret, claimedName } = this;
    const address = peer.transport === 'ws' ? peer.address : undefined;
    const leased = await this.parts.runs.lease(secret, address, { token: this.token(), claimedName });
    if (this.tokenSecret === tokenSecret) this.joinRun(leased.run);
    else this.parts.deadlineTimer.wake();
    return leased;
  }

  private joinRun(run: Run): void {
    this.leaveRun();
    this.run = run;
    if (!this.isClosed) this.parts.runs.connected(run, this);
    this.parts.deadlineTimer.wake();
  }

  private leaveRun(): void {
    if (this.run) this.parts.runs.disconnected(this.run, this);
    this.run = undefined;
  }

  private processName(): string | undefined {
    return (
      this.run?.actor ??
      this.fromProcess((found) => found && `${basename(found.executable ?? 'process')} (pid ${found.pid})`)
    );
  }

  /** Undefined over WebSocket, and for a process that cannot be identified. */
  private fromProcess<T>(read: (found: RunProcess | undefined) => T): T | undefined {
    if (this.peer.transport === 'ws') return undefined;
    try {
      return read(this.parts.runs.processes.find(this.peer.pid));
    } catch (error) {
      ignoreRefusal(error);
      return undefined;
    }
  }
}

/** For a step that the next request to need it tries again, and then reports. */
function ignoreRefusal(error: unknown): undefined {
  if (isCurfewError(error)) return undefined;
  throw error;
}

export function validToken({ state, endings }: BrokerParts, secret: string): Token {
  endings.expireTokens();
  const token = state.tokens.withSecret(secret);
  if (token) return token;
  throw new CurfewError(
    'unauthenticated',
    'The token is not valid here: it has expired, was revoked or replaced, or is for another store.',
    'Ask an approver for a new one.',
  );
}
