/**
 * `bin/curfew` in the store: a path that agents' settings can keep. An update moves the extension, and
 * often the editor's Node too, so the script is rewritten to follow them.
 */
import { existsSync, mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { isOlder, version } from '../protocol/version';

/** What the script starts. It is kept beside the script, as `launcher.json`. */
interface Launch {
  version: string;
  node: string;
  script: string;
  env: Record<string, string>;
}

const isWindows = process.platform === 'win32';
const folderOf = (home: string) => join(home, 'bin');
const recordOf = (home: string) => join(folderOf(home), 'launcher.json');

export const launcherPath = (home: string): string =>
  join(folderOf(home), isWindows ? 'curfew.cmd' : 'curfew');

/** Points the launcher at the install in `dist`, on this Node. `env` is set for it, whoever starts it. */
export function writeLauncher(home: string, dist: string, env: Launch['env']): void {
  const launch = { version, node: process.execPath, script: join(dist, 'curfew.js'), env };
  const variables = Object.entries({ ...env, CURFEW_HOME: home, ELECTRON_RUN_AS_NODE: '1' });
  mkdirSync(folderOf(home), { recursive: true, mode: 0o700 });
  replaceFileSync(launcherPath(home), (isWindows ? batchFile : shellScript)(launch, variables), 0o700);
  replaceFileSync(recordOf(home), `${JSON.stringify(launch)}\n`, 0o600);
}

/** Undefined if no agent has been connected, or the record is past reading. */
export function readLauncher(home: string): Launch | undefined {
  try {
    const launch = JSON.parse(readFileSync(recordOf(home), 'utf8')) as Launch;
    return [launch.version, launch.node, launch.script].every((part) => typeof part === 'string')
      ? launch
      : undefined;
  } catch {
    return undefined;
  }
}

export const isIntact = ({ node, script }: Launch): boolean => existsSync(node) && existsSync(script);

/** Takes the launcher over from an install that is older or gone, or from this one on an earlier Node. */
export function refreshLauncher(home: string, dist: string): void {
  const launch = readLauncher(home);
  if (!launch) return;
  const hasNewNode = launch.script === join(dist, 'curfew.js') && launch.node !== process.execPath;
  if (hasNewNode || isOlder(launch.version, version) || !isIntact(launch))
    writeLauncher(home, dist, launch.env);
}

/** With `exec`, no process stands between the agent and the bridge. */
function shellScript({ node, script }: Launch, variables: [string, string][]): string {
  const quote = (word: string) => `'${word.replaceAll("'", `'\\''`)}'`;
  const exports = variables.map(([name, value]) => `export ${quote(`${name}=${value}`)}`);
  const start = `exec ${quote(node)} ${quote(script)} "$@"`;
  return [
    '#!/bin/sh',
    '# Written by `curfew connect`, and again after each update.',
    ...exports,
    start,
    '',
  ].join('\n');
}

function batchFile({ node, script }: Launch, variables: [string, string][]): string {
  const quote = (word: string) => `"${word.replaceAll('%', '%%')}"`;
  const sets = variables.map(([name, value]) => `set ${quote(`${name}=${value}`)}`);
  const start = `${quote(node)} ${quote(script)} %*`;
  return ['@echo off', 'chcp 65001 >nul <nul', 'setlocal', ...sets, start, ''].join('\r\n');
}

/** A crash leaves the old file or the new. */
export function replaceFileSync(path: string, text: string, mode: number): void {
  const draft = `${path}.${process.pid}`;
  try {
    writeFileSync(draft, text, { mode, flush: true });
    renameSync(draft, path);
  } finally {
    rmSync(draft, { force: true });
  }
}
