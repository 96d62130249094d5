import { hash, randomBytes } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import type { Recorder } from '../recorder';
import type { Clock } from '../../platform/clock';
import { newId } from '../../platform/ids';
import { CurfewError } from '../../protocol/errors';
import type { Event } from '../../protocol/events';
import { limits } from '../../protocol/limits';
import type { ProcessId, ProcessInfo, RunProcess } from '../../protocol/run';
import { processLabel } from '../../words/labels';
import type { Token } from '../../protocol/subject';
import type { Run, Runs } from './runs';
import type { Tokens } from './tokens';

/** A run whose process the broker cannot see ends this long after it was last heard from. */
export const leaseMs = 60_000;

/** What the OS says of processes. */
export interface Processes {
  find(peerPid: number | undefined): RunProcess | undefined;
  describe(run: RunProcess | undefined): Promise<ProcessInfo>;
  isAlive(process: Partial<ProcessId>): boolean;
}

/** What a connection says about itself. */
interface RunClaims {
  token?: Token;
  claimedName?: string;
  /** Gives each conversation of one process its own run. It can never join the runs of two processes. */
  conversation?: string;
}

/** Starts runs, and knows which are still alive. */
export class RunLifecycle {
  private readonly starting = new Map<string, Promise<Run>>();
  /** Uptimes of last use. Nobody can renew while the broker is down, so its start counts as one. */
  private readonly renewed = new Map<string, number>();
  /** The open socket connections of leased runs. */
  private readonly connections = new Map<string, Set<object>>();
  private readonly startedAt: number;

  constructor(
    private readonly runs: Runs,
    private readonly tokens: Tokens,
    private readonly recorder: Recorder,
    private readonly clock: Clock,
    readonly processes: Processes,
  ) {
    this.startedAt = clock.uptime();
  }

  /** The run of a local process, or of one of its conversations. */
  async ofProcess(found: RunProcess, claims: RunClaims): Promise<Run> {
    const { conversation } = claims;
    const key = keyOfProcess(found, claims);
    if (conversation !== undefined && !this.runs.withKey(key)) this.checkRoomFor(key, found);
    const run = await this.findOrStart(key, claims, async () => {
      const process = await this.processes.describe(found);
      const which = conversation ? `, conversation ${conversation.replace(/\W/g, '').slice(-8)}` : '';
      return { process, actor: processLabel(process) + which, transport: 'socket', conversation };
    });
    const mcp_server = conversation === undefined ? undefined : found.mcpServer;
    if (mcp_server && !isDeepStrictEqual(mcp_server, run.mcp_server))
      await this.recorder.record({ kind: 'run_mcp_connected', run: run.run, actor: run.actor, mcp_server });
    return run;
  }

  /** The same, but only if the process has a run already. Nothing is recorded. */
  known(found: RunProcess, claims: RunClaims): Run | undefined {
    return this.runs.withKey(keyOfProcess(found, claims));
  }

  /**
   * Resumes the run that `secret` names if that is alive and has this token, and otherwise issues one.
   * `address` is a WebSocket client's.
   */
  async lease(secret: string | undefined, address: string | undefined, claims: RunClaims) {
    const token = claims.token?.token;
    const keyOf = (text: string) => withToken(`${this.clock.boot}:${hash('sha256', text)}`, claims);
    const resumed = secret === undefined ? undefined : this.runs.withKey(keyOf(secret));
    if (secret !== undefined && resumed && this.renew(resumed)) return { run: resumed, secret };

    const fresh = randomBytes(32).toString('base64url');
    const actor = ['unattested process', address && `at ${address}`, token && `(token ${token})`];
    const run = await this.findOrStart(keyOf(fresh), claims, () => ({
      process: { attested: false },
      actor: actor.filter(Boolean).join(' '),
      transport: address === undefined ? 'socket' : 'ws',
    }));
    return { run, secret: fresh };
  }

  /** Notes that the run was heard from, and says whether it is alive. A lapsed lease is never revived. */
  renew(run: Run): boolean {
    if (run.process.attested) return !run.ended_at;
    if (!this.isAlive(run)) return false;
    this.renewed.set(run.run, this.clock.uptime());
    return true;
  }

  /** The OS closes a local connection when its process exits, so a lease needs no renewal while one is open. */
  connected(run: Run, connection: object): void {
    if (run.process.attested || run.transport !== 'socket') return;
    this.connections.set(run.run, (this.connections.get(run.run) ?? new Set()).add(connection));
  }

  disconnected(run: Run, connection: object): void {
    if (this.connections.get(run.run)?.delete(connection)) this.renewed.set(run.run, this.clock.uptime());
  }

  isAlive(run: Run): boolean {
    if (run.ended_at || !run.key.startsWith(`${this.clock.boot}:`)) return false;
    if (run.token !== undefined && !this.tokens.get(run.token)) return false;
    if (run.process.attested)
      return (
        this.processes.isAlive(run.process) && (!run.mcp_server || this.processes.isAlive(run.mcp_server))
      );
    if (this.connections.get(run.run)?.size) return true;
    return this.clock.uptime() < (this.renewed.get(run.run) ?? this.startedAt) + leaseMs;
  }

  forget(run: Run): void {
    this.renewed.delete(run.run);
    this.connections.delete(run.run);
  }

  /** A process can name any number of conversations, and each is recorded, polled and given a run's limits. */
  private checkRoomFor(key: string, found: RunProcess): void {
    const keys = new Set([key, ...this.starting.keys(), ...this.runs.live().map((run) => run.key)]);
    const most = limits.conversationsPerProcess;
    if ([...keys].filter((other) => other.startsWith(`${found.key}:`)).length <= most) return;
    throw new CurfewError(
      'too_large',
      `This process has ${most} conversations with Curfew already.`,
      'Start the agent afresh. For Codex: curfew run -- codex',
    );
  }

  private findOrStart(
    key: string,
    claims: RunClaims,
    describe: () => RunDescription | Promise<RunDescription>,
  ): Promise<Run> {
    const known = this.runs.withKey(key);
    // A conversation can be resumed before the end of its last run has been written.
    if (known && (!known.mcp_server || this.isAlive(known))) return Promise.resolve(known);
    let starting = this.starting.get(key);
    if (!starting) {
      starting = this.start(key, claims, describe).finally(() => this.starting.delete(key));
      this.starting.set(key, starting);
    }
    return starting;
  }

  private async start(
    key: string,
    { token, claimedName }: RunClaims,
    describe: () => RunDescription | Promise<RunDescription>,
  ) {
    const id = newId('r');
    const facts = await describe();
    if (!facts.process.attested) this.renewed.set(id, this.clock.uptime());
    await this.recorder.record({
      kind: 'run_started',
      run: id,
      key,
      ...facts,
      token: token?.token,
      claimed_name: claimedName,
    });
    return this.runs.require(id);
  }
}

type RunDescription = Pick<Event<'run_started'>, 'process' | 'actor' | 'transport' | 'conversation'>;

function keyOfProcess({ key }: RunProcess, claims: RunClaims): string {
  const { conversation } = claims;
  return withToken(conversation === undefined ? key : `${key}:${hash('sha256', conversation)}`, claims);
}

function withToken(key: string, { token }: RunClaims): string {
  return token ? `${key} ${token.token}` : key;
}
