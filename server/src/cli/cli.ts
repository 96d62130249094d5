import { wasUnanswered } from '../json-rpc/rpc-client';
import { CurfewError, isCurfewError, messageOf, type Reason } from '../protocol/errors';
import type { Connection, ConnectOptions } from '../sdk/client';
import { errorCode } from '../sdk/socket';
import { visible } from '../words/text';

/** One line for a person, or several. One that is false or missing is left out. */
type Lines = string | (string | false | null | undefined)[];

/** The options that any command may have been given. */
interface GlobalFlags {
  json?: boolean;
  url?: string;
  tokenFile?: string;
  sign?: boolean;
}

/** Controls are spelt out, line breaks too, so that no text can pass for a line of Curfew's own. */
export function asText(lines: Lines): string {
  return [lines]
    .flat()
    .filter((line) => typeof line === 'string')
    .map((line) => `${visible(line)}\n`)
    .join('');
}

/** One line of JSON. Characters that a terminal would act on or hide are escaped for one. */
export function asJson(value: unknown): string {
  const json = `${JSON.stringify(value)}\n`;
  if (!process.stdout.isTTY) return json;
  const escape = (unit: string) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`;
  return json.replace(/[^\n -~]/gu, (one) => (visible(one) === one ? one : one.replace(/./gs, escape)));
}

export const exitCodes = { done: 0, failed: 1, usage: 2, unreachable: 69, pending: 75, refused: 77 } as const;

const refusals: Reason[] = [
  'grant_unknown',
  'grant_ended',
  'grant_ambiguous',
  'stopped',
  'wrong_run',
  'not_permitted',
  'out_of_scope',
  'call_limit',
  'rate_limit',
  'approval_denied',
  'approval_expired',
  'too_many_pending',
  'no_credential',
  'unauthenticated',
  'wrong_passphrase',
];
const unreachable: Reason[] = ['broker_unreachable', 'target_unreachable', 'sandboxed', 'not_set_up'];

/** For an error. A call that the gate turned down is `refused`, whatever its reason. */
function exitCodeFor(reason: Reason): number {
  if (reason === 'invalid_request' || reason === 'too_large') return exitCodes.usage;
  if (reason === 'grant_pending') return exitCodes.pending;
  if (unreachable.includes(reason)) return exitCodes.unreachable;
  return refusals.includes(reason) ? exitCodes.refused : exitCodes.failed;
}

/** What a command works with. It prints only through this, and fails by throwing a CurfewError. */
export class Cli {
  /** The folder that holds the package's programs. */
  readonly dist = __dirname;
  private readonly connections: Connection[] = [];

  constructor(
    public options: GlobalFlags,
    private readonly dial: (options: ConnectOptions) => Promise<Connection>,
  ) {}

  get json(): boolean {
    return this.options.json ?? false;
  }

  /** Whether the broker is reached over WebSocket, where every client is an agent. */
  get remote(): boolean {
    return Boolean(this.options.url ?? process.env.CURFEW_URL);
  }

  /** The command's one result: `value` with `--json`, and otherwise `lines`. */
  show(value: unknown, lines: Lines): void {
    process.stdout.write(this.json ? asJson(value) : asText(lines));
  }

  /** For a person, on stderr, beside the result. */
  note(lines: Lines): void {
    process.stderr.write(asText(lines));
  }

  /** Connects as an agent, until the command ends. `asApprover` logs in as well. */
  async connect(options: ConnectOptions = {}): Promise<Connection> {
    const { url, tokenFile } = this.options;
    const connection = await this.dial({ url, tokenFile, shareRun: true, ...options });
    this.connections.push(connection);
    return connection;
  }

  /** Runs a command. If it throws, this prints why and sets the exit code. */
  async run(command: () => Promise<unknown>): Promise<void> {
    process.stdout.on('error', (error) => {
      // The reader has gone, as `head` does.
      if (errorCode(error) === 'EPIPE') process.exit();
      this.note(`curfew: Cannot write to standard output, so it is not whole: ${messageOf(error)}`);
      process.exit(exitCodes.failed);
    });
    try {
      await command();
    } catch (error) {
      this.fail(error);
    } finally {
      for (const connection of this.connections) connection.close();
    }
  }

  /** Prints why the command failed, and sets the exit code. `more` is added to the JSON. */
  fail(error: unknown, more: object = {}): void {
    const { reason, message, hint } = isCurfewError(error)
      ? error
      : new CurfewError('internal', messageOf(error));
    process.exitCode = exitCodeFor(reason);
    const outcome = wasUnanswered(error) ? 'unknown' : undefined;
    if (this.json) this.show({ error: message, outcome, reason, hint, ...more }, []);
    else this.note([`curfew: ${message}`, `reason=${reason}`, hint && `hint=${hint}`]);
  }
}
