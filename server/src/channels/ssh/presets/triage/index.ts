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
      // The first two lead to the memory and environment of processes. To gawk, the others are network addresses.
      except: ['/proc', '/dev', '/inet', '/inet4', '/inet6'],
    },
    context: { kind: 'name', words: 'with kubectl in the context $', optional: true },
    url: { kind: 'url', words: 'with GET requests from the host to $', optional: true },
  },
  commands: [...programs, ...fileReaders, ...textTools],
};
