import type { Preset } from '../../../../protocol/preset';
import { fileReaders } from './files';
import { words } from './notation';
import { programs } from './programs';
import { textTools } from './text';

/** Every built-in read on a host, so that one rule carries an investigation. */
export const triage: Preset = {
  name: 'triage',
  summary:
    'Read the state, logs and settings (environment variables too) of the host, its services and containers, and every Kubernetes namespace that its kubectl reaches, but no Secret objects',
  class: 'read',
  sudo: true,
  parameters: {
    folder: {
      kind: 'folder',
      words: 'with files under $ and whatever links among them point to',
      optional: true,
      list: true,
      except: [
        // These lead to the memory and environment of processes, and into every other folder.
        ...words('/proc /dev'),
        // To gawk, these are network addresses.
        ...words('/inet /inet4 /inet6'),
        // Usual names of keys and passwords. This stops a slip, and no more: a glob or `grep -r` still reaches them.
        ...words(`.env .env.* *.env *.key *key.pem privkey* *.p12 *.pfx *.jks .ssh id_rsa id_ecdsa id_ed25519 .kube .aws
          .netrc .pgpass .git-credentials *htpasswd shadow secrets secrets.*`),
      ],
    },
    context: { kind: 'name', words: 'with kubectl in the context $', optional: true },
    url: { kind: 'url', words: 'with GET requests from the host to $', optional: true },
  },
  commands: [...programs, ...fileReaders, ...textTools],
};
