import type { Preset } from '../../../../protocol/preset';
import { fileReaders } from './files';
import { programs } from './programs';
import { textTools } from './text';

/** Every built-in read on a host, so that one rule carries an investigation. */
export const triage: Preset = {
  name: 'triage',
  summary:
    'Read the state and logs of the host, its services and containers, and every Kubernetes namespace that its kubectl reaches, but no Secret objects',
  class: 'read',
  sudo: true,
  parameters: {
    folder: {
      kind: 'folder',
      words: 'with files under $ and whatever links among them point to',
      optional: true,
      list: true,
      // These hold the memory and environment of processes, and ways into every other folder.
      except: ['/proc', '/dev'],
    },
    url: { kind: 'url', words: 'with GET requests from the host to $', optional: true },
  },
  commands: [...programs, ...fileReaders, ...textTools],
};
