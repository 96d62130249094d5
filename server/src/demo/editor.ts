/** A VS Code window of the demo's own, which touches none of the person's settings, extensions or store. */
import spawn from 'cross-spawn';
import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { DemoFolders } from './narrator';

/** Resolves with whether `code` is on PATH and took the order to open a window. */
export function openEditor({ folder, home, dist }: DemoFolders): Promise<boolean> {
  const [data, workspace] = [join(folder, 'editor'), join(folder, 'INC-482')];
  mkdirSync(join(data, 'User'), { recursive: true });
  mkdirSync(workspace);
  const settings = {
    'curfew.home': home,
    'security.workspace.trust.enabled': false,
    'workbench.startupEditor': 'none',
    'telemetry.telemetryLevel': 'off',
  };
  writeFileSync(join(data, 'User', 'settings.json'), JSON.stringify(settings));
  const flags = [
    ...['--new-window', '--user-data-dir', data, '--extensions-dir', join(data, 'extensions')],
    // Keeps the editor's key out of the person's keychain.
    '--use-inmemory-secretstorage',
    `--extensionDevelopmentPath=${dirname(dist)}`,
  ];
  return new Promise((resolve) => {
    spawn('code', [...flags, workspace], { stdio: 'ignore' })
      .on('error', () => resolve(false))
      .on('exit', (code) => resolve(code === 0));
  });
}
