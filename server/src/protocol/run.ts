import * as z from 'zod';
import { Count, Time } from './declare';

/**
 * What the operating system says of a run's process. It never holds the argument list, which may hold secrets.
 * Only `attested` is always there: each system shows different facts, and fewer of another user's process.
 */
export const ProcessInfo = z.object({
  /** The kernel named the pid. */
  attested: z.boolean(),
  pid: z.number().int().optional(),
  /** RFC 3339, for people. */
  started_at: z.string().optional(),
  /** With `pid` and `start_ticks`, tells this process from any other that has had its pid. */
  boot: z.string().optional(),
  /** The system's own start value, in its own unit. */
  start_ticks: z.string().optional(),
  executable: z.string().optional(),
  /** Of the executable, in hex. */
  sha256: z.string().optional(),
  /** Who signed the executable, on macOS and Windows. */
  signer: z.string().optional(),
  /** The dpkg or rpm package that owns the executable. */
  os_package: z.string().optional(),
  /** The file that an interpreter was started on. */
  script: z.string().optional(),
  /** The script's package, as `name@version`. */
  npm_package: z.string().optional(),
  parent: z.object({ pid: z.number().int(), executable: z.string().optional() }).optional(),
  user: z.string().optional(),
  /** A VS Code extension host, which all the chats of one window share. */
  editor_host: z.boolean().optional(),
  /** Codex's background server, which runs the tools of many conversations and outlives them. */
  shared_host: z.boolean().optional(),
});
export type ProcessInfo = z.infer<typeof ProcessInfo>;

/** Tells one process from every other that a machine has run. */
export const ProcessId = z.object({ pid: z.number().int(), boot: z.string(), start_ticks: z.string() });
export type ProcessId = z.infer<typeof ProcessId>;

/** The process behind a connection, with the facts that are quick to learn. */
export interface RunProcess {
  /** The same for every connection of one run, also after a broker restart, and for no other process ever. */
  key: string;
  pid: number;
  boot: string;
  start: string;
  executable?: string;
  script?: string;
  parent: { pid: number; executable?: string };
  editorHost: boolean;
  sharedHost: boolean;
  /** The process that connected, if it is `curfew mcp` under a shared host. */
  mcpServer?: ProcessId;
}

export const RunView = z.object({
  run: z.string(),
  /** A short name, from what the OS attests. */
  actor: z.string(),
  process: ProcessInfo,
  transport: z.enum(['socket', 'ws']),
  /** What the client called itself. Only a claim. */
  claimed_name: z.string().optional(),
  /** Which of its process's conversations this is. The client's claim. */
  conversation: z.string().optional(),
  /** Under a shared host, the conversation's `curfew mcp`. The run ends when that exits. */
  mcp_server: ProcessId.optional(),
  started_at: Time,
  ended_at: Time.optional(),
  grants: z.array(z.string()),
  refusals: Count,
});
export type RunView = z.infer<typeof RunView>;
