import type { Context } from '../core/state';
import type { BrokerParts } from '../fronts/rpc/broker-parts';
import type { ClientSession } from '../fronts/rpc/client-session';
import type { MethodName, Methods, ParsedParams, Result } from '../protocol/methods';
import type { Overview } from '../protocol/methods/broker';
import type { LogRecord } from '../protocol/methods/log';
import type { Problem } from '../protocol/problem';
import type { Entry, Projection } from '../store/ledger';

/**
 * One handler for each method of a table in protocol/methods. The dispatcher has checked access and
 * parameters. `signal` aborts when the client goes or the broker stops. If the method's result is `Nothing`,
 * the client gets `{}`, whatever the handler returns.
 */
export type Handlers<Table = Methods> = {
  [M in keyof Table & MethodName]: (
    params: ParsedParams<M>,
    session: ClientSession,
    signal: AbortSignal,
  ) => Result<M> extends Record<string, never> ? unknown : Result<M> | Promise<Result<M>>;
};

/** The parts of a broker that exist before its gate does. */
export type FeatureContext = Pick<
  BrokerParts,
  keyof Context | 'home' | 'dist' | 'files' | 'vault' | 'endings' | 'watchers'
>;

/**
 * An area that stands on the ledger beside the gate, such as exports. index.ts lists them. One that supplies
 * something to the gate has `create(context)`, which gives that and its `start`.
 */
export interface Feature {
  /** Brought up to date before `start`. */
  projections?: Projection[];
  /** Also called while the ledger has a fault. It must not wait for a request to the broker. */
  start(parts: BrokerParts): RunningFeature;
}

export interface RunningFeature {
  handlers?: Partial<Handlers>;
  /** Its members of the overview. */
  overview?(): Partial<Overview>;
  /** What is wrong in this area now. */
  problems?(): Problem[];
  /** What it adds to a record's view. `ledger` is set for a record of an earlier one. */
  annotate?(entry: Entry, ledger?: string): Partial<LogRecord>;
  /** Stops its timers and its work, before the ledger closes. */
  close?(): void | Promise<void>;
}
