import type { Clock } from '../../platform/clock';
import type { Output } from '../../core/output';
import type { Sent } from '../../core/sender';
import type { Scrubber } from '../../output/scrub';
import { InputFeed } from '../input-feed';
import { requestExec, requestKill, windowOf } from './internals';
import { lineFor, startByte } from './login-shell';
import type { SshSession } from './pool';
import type { SshAction } from './schema';

/** How long a server has to confirm a kill. One that ignores the request says nothing. */
export const killWaitMs = 750;

const sudoComplaintBytes = 4096;

export type Interruption = 'timeout' | 'cancelled';

/** What was seen of a command that was sent. */
interface CommandProgress {
  exitCode?: number;
  signal?: string;
  /** The server closed the session, which it does only once no process holds its output. */
  closed: boolean;
  refused?: boolean;
  /** The command was wrapped, and the wrapper has not printed its start byte. */
  awaitsStart: boolean;
  interruption?: Interruption;
  hasStdout: boolean;
  /** Not scrubbed, so never shown. */
  stderrStart: string;
}

interface CommandContext {
  scrubber: Scrubber;
  clock: Clock;
  output: Output;
  /** Its reason is an Interruption. */
  interrupt: AbortSignal;
}

/** Writes the request before it returns. */
export function runCommand(session: SshSession, action: SshAction, running: CommandContext): Promise<Sent> {
  const { channel } = session;
  const { scrubber, clock, output, interrupt } = running;
  const source = windowOf(channel);
  const stdout = output.open('stdout', { scrubber, source, text: 'assumed' });
  const stderr = output.open('stderr', { scrubber, source, text: 'assumed' });
  const { line, wrapped } = lineFor(action);
  const seen: CommandProgress = { closed: false, awaitsStart: wrapped, hasStdout: false, stderrStart: '' };
  const feed = action.input && new InputFeed(action.input);

  /** The shell's start-up files may have printed something before the start byte. */
  function withoutStartByte(chunk: Buffer): Buffer {
    const at = seen.awaitsStart ? chunk.indexOf(startByte) : -1;
    if (at < 0) return chunk;
    seen.awaitsStart = false;
    return Buffer.concat([chunk.subarray(0, at), chunk.subarray(at + 1)]);
  }

  return new Promise((resolve) => {
    let settled = false;
    let cancelWait: (() => void) | undefined;
    let finish: (() => void) | undefined;
    const settle = () => {
      if (settled) return;
      settled = true;
      cancelWait?.();
      session.end(!seen.closed);
      const sent = conclude(action, seen);
      finish = () => resolve(feed?.qualify(sent) ?? sent);
      // Output that was cut short is not ended, so its last bytes are withheld if they could start a secret.
      if (seen.interruption || !seen.closed) finish();
      else void Promise.all([stdout.end(), stderr.end()]).then(finish);
    };

    channel.on('data', (chunk: Buffer) => {
      if (settled) return;
      const printed = withoutStartByte(chunk);
      seen.hasStdout ||= printed.length > 0;
      stdout.write(printed);
    });
    channel.stderr.on('data', (chunk: Buffer) => {
      if (settled) return;
      seen.stderrStart += chunk.toString('latin1', 0, sudoComplaintBytes - seen.stderrStart.length);
      stderr.write(chunk);
    });
    channel.on('error', settle);
    channel.on('exit', (code: number | null, signal?: string) => {
      Object.assign(seen, code === null ? { signal } : { exitCode: code });
    });
    channel.once('close', () => {
      seen.closed = session.isConnected();
      if (channel.stderr.readableEnded) settle();
      else channel.stderr.once('end', settle);
    });

    // sshd signals the whole process group, but only while the shell lives. After a TERM that
    // ended the shell alone, there would be no way to reach the rest.
    const kill = (interruption: Interruption) => {
      finish?.();
      if (settled || seen.interruption) return;
      seen.interruption = interruption;
      // The confirmation comes after the output that is still on its way.
      output.stopWaitingForClient();
      requestKill(channel);
      cancelWait = clock.after(killWaitMs, settle);
    };
    interrupt.addEventListener('abort', () => kill(interrupt.reason as Interruption));

    /** Stdin is ended only after its last byte, or the command would take a part for the whole. */
    const writeStdin = async () => {
      for await (const piece of feed?.pieces() ?? []) {
        if (settled || seen.interruption || !channel.writable) return;
        await new Promise((written) => channel.write(piece, written));
      }
      channel.end();
    };

    requestExec(channel, line, (accepted) => {
      seen.refused = !accepted;
      if (!accepted) settle();
      else if (!settled) writeStdin().catch(() => kill('cancelled'));
    });
  });
}

function conclude({ target }: SshAction, seen: CommandProgress): Sent {
  const { exitCode, signal, interruption } = seen;
  const base = { sent: true, exitCode, signal };
  if (seen.refused) {
    const error = { class: 'session', message: 'The host refused to run a command.' };
    return { ...base, outcome: 'transport_error', error };
  }
  if (interruption) {
    const outcome = interruption === 'timeout' && seen.hasStdout ? 'partial' : interruption;
    return { ...base, outcome, ...afterInterruption(seen, interruption) };
  }
  if (exitCode === undefined && signal === undefined) {
    const message = 'The connection ended after the command was sent, and before its result came.';
    const error = {
      class: 'connection_lost',
      message,
      hint: 'Check whether it took effect before running it again.',
    };
    return { ...base, outcome: 'unknown', remote: 'may_still_run', error };
  }
  if (!seen.closed) {
    const message = 'The connection ended after the command did. Some output may be missing.';
    return { ...base, outcome: 'partial', error: { class: 'connection_lost', message } };
  }
  // Its exit code is not the command's, and may be 0.
  if (seen.awaitsStart) return { sent: true, outcome: 'remote_error', error: noShellError(target) };
  return exitCode === 0
    ? { outcome: 'ok', ...base }
    : { ...base, outcome: 'remote_error', ...sudoError(seen.stderrStart) };
}

function afterInterruption(
  seen: CommandProgress,
  interruption: Interruption,
): Pick<Sent, 'remote' | 'error'> {
  const what =
    interruption === 'timeout' ? 'The command reached its time limit' : 'The command was cancelled';
  const error = (rest: string) => ({ class: interruption, message: `${what}${rest}` });
  if (seen.closed && seen.signal === 'SIGKILL')
    return { remote: 'stopped', error: error(' and was stopped.') };
  if (seen.closed && seen.exitCode !== undefined) return { error: error(', but ran to its end.') };
  return { remote: 'may_still_run', error: error(', and may still be running: the host confirmed no stop.') };
}

function noShellError(target: string): Sent['error'] {
  return {
    class: 'no_posix_shell',
    message:
      'No POSIX shell started the command. The host may be Windows or a network device, or have a forced command or a restricted shell.',
    hint: `Send one program with plain arguments. Or an approver has commands sent as written, with: curfew target shell ${target} none`,
  };
}

/** With no terminal and no input, sudo gives up at once. */
function sudoError(stderr: string): Pick<Sent, 'error'> {
  const complaint =
    /\bsudo: .*(password is required|terminal is required|no tty present|must have a tty|no password was)/;
  if (!complaint.test(stderr)) return {};
  const message = 'sudo wants a password or a terminal, and Curfew gives it neither.';
  return {
    error: { class: 'sudo', message, hint: 'The host needs a NOPASSWD rule in sudoers for this command.' },
  };
}
