import { realpathSync, statSync } from 'node:fs';
import { basename, isAbsolute, join, resolve, sep } from 'node:path';
import { systemClock } from '../system-clock';
import { CurfewError } from '../../protocol/errors';
import type { ProcessId, RunProcess } from '../../protocol/run';
import { ifVisible, isStillRunning, pidState } from '../../machine/processes';
import { isEditorHost, isInit, isInterpreter, isLauncher, isSharedHost, operands } from './command-line';
import type { ProcessEntry, ProcessTable } from './table';
import { linux } from './linux';
import { macos } from './macos';
import { windows } from './windows';

const tables: Partial<Record<NodeJS.Platform, ProcessTable>> = { linux, darwin: macos, win32: windows };

/** Undefined where runs are unattested. */
export const systemTable = tables[process.platform];

/**
 * The run on whose behalf the kernel's `peerPid` connected, or undefined where the OS cannot attest one.
 * Throws if a read fails, if the peer has gone, or if it is Curfew's CLI with nothing but launchers between it and init.
 */
export function findRun(
  peerPid: number | undefined,
  dist: string,
  table = systemTable,
): RunProcess | undefined {
  // The kernel says 0 for a peer outside this pid namespace.
  if (!peerPid || !table) return undefined;
  const peer = table.entry(peerPid);
  // Alive, but another user's, on a system that does not show those.
  if (!peer && pidState(peerPid) === 'foreign') return undefined;
  if (!peer) throw new CurfewError('wrong_run', 'The process that connected has exited.');
  const args = curfewArguments(table, peer, dist);
  const run = args ? nearestRun(table, peer, dist) : peer;
  const sharedHost = isSharedHost(run);
  const boot = systemClock.boot;
  return {
    key: `${boot}:${run.pid}:${run.start}`,
    pid: run.pid,
    boot,
    start: run.start,
    executable: run.executable,
    script: isInterpreter(run) ? scriptOf(table, run) : undefined,
    parent: { pid: run.parent, executable: parentOf(table, run)?.executable },
    editorHost: isEditorHost(run),
    sharedHost,
    mcpServer:
      sharedHost && commandIn(args) === 'mcp' ? { pid: peer.pid, boot, start_ticks: peer.start } : undefined,
  };
}

/** False on proof that the process has exited, and for an unattested run. True if the OS cannot say just now. */
export function isAlive({ pid, boot, start_ticks }: Partial<ProcessId>): boolean {
  if (pid === undefined || start_ticks === undefined || boot !== systemClock.boot) return false;
  return systemTable !== undefined && isStillRunning(pid, start_ticks, systemTable.startOf);
}

function nearestRun(table: ProcessTable, peer: ProcessEntry, dist: string): ProcessEntry {
  for (let child = peer; ;) {
    const parent = parentOf(table, child);
    if (!parent) throw noRun();
    if (commandIn(curfewArguments(table, parent, dist)) === 'run') return child;
    if (isInit(parent)) throw noRun();
    if (!isLauncher(parent)) return parent;
    child = parent;
  }
}

/**
 * Undefined if the parent has exited, even if another process has its pid. On Unix that gives the child a new
 * parent. On Windows the child keeps the old pid, but the process that has it started after the child.
 */
function parentOf(table: ProcessTable, child: ProcessEntry): ProcessEntry | undefined {
  const parent = table.entry(child.parent);
  const again = table.entry(child.pid);
  if (parent && table.orphansKeepParentPid && BigInt(parent.start) > BigInt(child.start)) return undefined;
  return again?.start === child.start && again.parent === child.parent ? parent : undefined;
}

/** The CLI's arguments, if the process is the CLI or MCP bridge of any install of Curfew. */
function curfewArguments(table: ProcessTable, entry: ProcessEntry, dist: string): string[] | undefined {
  const [script, ...args] = operands(entry);
  const named = script && fullPath(table, entry.pid, script);
  if (!named) return undefined;
  // An update may have deleted the file since, and Node lets the extension be left out.
  const path = ifVisible(() => realpathSync.native(named)) ?? named.replace(/(\.js)?$/, '.js');
  return path === join(dist, 'curfew.js') || path.endsWith(join(sep, 'dist', 'curfew.js')) ? args : undefined;
}

const commandIn = (args: string[] | undefined) => args?.find((arg) => !arg.startsWith('-'));

/** Only ever a file that exists, so that no other argument can reach a record. */
function scriptOf(table: ProcessTable, entry: ProcessEntry): string | undefined {
  const script = operands(entry)[0] ?? retitledScript(table, entry);
  const named = script && fullPath(table, entry.pid, script);
  const path = named && ifVisible(() => realpathSync.native(named));
  return path && path !== entry.executable && ifVisible(() => statSync(path).isFile()) ? path : undefined;
}

/** Many agents replace their arguments with their command's name. */
function retitledScript(table: ProcessTable, { pid, args }: ProcessEntry): string | undefined {
  const path = args.length === 1 ? table.startedAs(pid) : undefined;
  return path !== undefined && basename(path) === args[0] ? path : undefined;
}

function fullPath(table: ProcessTable, pid: number, path: string): string | undefined {
  const folder = isAbsolute(path) ? '/' : table.workingFolder(pid);
  return folder && resolve(folder, path);
}

function noRun(): CurfewError {
  return new CurfewError(
    'wrong_run',
    'This command belongs to no run: the process that started it has exited, or is init.',
    'Call Curfew from a shell, script or agent that stays running, or start the job with: curfew run -- COMMAND',
  );
}
