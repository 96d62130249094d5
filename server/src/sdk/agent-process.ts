import { readFileSync } from 'node:fs';
import { basename } from 'node:path';
import {
  ifVisible,
  isCodexServer,
  isStillRunning,
  packageRunner,
  parseStat,
  pidState,
  shell,
  wrappers,
} from '../machine/processes';

interface Process {
  pid: number;
  parent: number;
  /** Tells this process from a later one with the same pid. */
  started: string;
  args: string[];
}

/**
 * The agent behind this process, as `PID:START`: the nearest ancestor that is not a launcher. A broker
 * on the far side of a WebSocket cannot see it. Without /proc it is the parent. Throws if a read fails.
 */
export function agentProcess(): string {
  // A process started from outside its container has no parent to see, and stands for itself.
  const nearest = process.ppid || process.pid;
  let current = inspect(nearest);
  while (current) {
    const parent = inspect(current.parent);
    if (!parent || !isLauncher(current, parent)) return `${current.pid}:${current.started}`;
    current = parent;
  }
  return `${nearest}:`;
}

export function thisProcess(): string {
  return `${process.pid}:${inspect(process.pid)?.started ?? ''}`;
}

/** Whether the agent is a server that outlives its conversations. */
export function isSharedHost(agent: string): boolean {
  const [program = '', ...args] = inspect(parseInt(agent))?.args ?? [];
  return isCodexServer(program, args);
}

/** False only on proof that the agent has exited. */
export function isRunning(agent: string): boolean {
  const [pid, started] = agent.split(':');
  if (!started) return pidState(Number(pid)) !== 'free';
  return isStillRunning(Number(pid), started, (id) => statOf(id)?.start);
}

function isLauncher({ args }: Process, parent: Process): boolean {
  const [program = '', ...rest] = args;
  // A login shell's name starts with a dash, and npm replaces its arguments with a title.
  const name = basename(program).replace(/^-/, '');
  if (wrappers.has(name) || packageRunner.test(program)) return true;
  if (!shell.test(name)) return false;
  const isSubshell = args.join('\0') === parent.args.join('\0');
  const script = rest.findIndex((arg) => !arg.startsWith('-'));
  return isSubshell || rest.slice(0, Math.max(script, 0)).some((flag) => /^-[a-z]*c[a-z]*$/.test(flag));
}

function inspect(pid: number): Process | undefined {
  return ifVisible(() => {
    const stat = statOf(pid);
    const args = readFileSync(`/proc/${pid}/cmdline`, 'utf8').split('\0');
    return stat && { pid, parent: stat.parent, started: stat.start, args };
  });
}

function statOf(pid: number) {
  return parseStat(readFileSync(`/proc/${pid}/stat`, 'utf8'));
}
