/** What `curfew connect` knows of one kind of agent. */
import { invalid } from '../../protocol/errors';
import { isObject } from '../../protocol/json-outline';
import { type SettingsFile, type Table } from './settings-file';

export interface KnownAgent {
  /** Its word for `curfew connect`, and its program. */
  agent: string;
  name: string;
  /** Reads its settings and changes them in memory. Throws if one cannot be read. With no `tools`, it allows none. */
  plan(server: ServerCommand, tools: string[] | undefined): Plan;
}

export interface ServerCommand {
  command: string;
  args: string[];
}

export interface Plan {
  /** Saved after `run`. */
  files: SettingsFile[];
  /** For what only the agent's own program may change. `program` runs it with those words. */
  run?(program: (...words: string[]) => Promise<void>): Promise<void>;
  /** Where the tools are allowed, and those left out because the person's own entry denies them or asks. */
  permissions?: { file: string; left: string[] };
}

/** Points the entry named `curfew` in the table `servers` at the server. What else the entry holds is kept. */
export function setServer(file: SettingsFile, servers: string, { command, args }: ServerCommand): void {
  savedServer(file, servers);
  file.set([servers, 'curfew', 'command'], command);
  file.set([servers, 'curfew', 'args'], args);
}

/** The entry named `curfew`, which is empty if there is none. Throws if it is some other server. */
export function savedServer(file: SettingsFile, servers: string): Table {
  const entry = file.get([servers, 'curfew']);
  if (isObject(entry) && (entry.url ?? entry.httpUrl) !== undefined) {
    const hint = 'Nothing was changed. Rename or remove that entry, and connect again.';
    throw invalid(`${file.path} already has a server named curfew, at a URL.`, hint);
  }
  return isObject(entry) ? entry : {};
}

/** Whether a name is one that an agent's permission entry stands for, where `*` is any text. */
export function isNamedBy(pattern: string, name: string): boolean {
  const parts = pattern.split('*').map((part) => part.replace(/\W/g, '\\$&'));
  return new RegExp(`^${parts.join('.*')}$`).test(name);
}
