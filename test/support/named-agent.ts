import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { startMcp } from './mcp-client';
import { scratch } from './scratch';
import { cliScript } from './store';

/** An MCP client whose run is a process of its own, which cards and records call by this name. */
export async function startNamedAgent(home: string, name: string) {
  const script = join(scratch(), name);
  const words = JSON.stringify([cliScript, 'mcp']);
  writeFileSync(script, `require('child_process').spawn(process.execPath, ${words}, { stdio: 'inherit' });`);
  const start = () => startMcp({ CURFEW_HOME: home }, { command: [process.execPath, script] });
  /** `restart` starts the same program as a new process. */
  return Object.assign(await start(), { restart: start });
}
