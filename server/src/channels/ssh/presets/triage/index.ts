import type { Preset } from '../../../../protocol/preset';
import { fileReaders } from './files';
import { words } from './notation';
import { programs } from './programs';
import { textTools } from './text';

/** Every built-in read on a host, so that one rule carries an investigation. */
export const triage: Preset = {
  name: 'triage',
  summary:
    'Read the state, logs and settings of the host, its services and containers, and every Kubernetes namespace that its kubectl reaches (environment variables too, but no Secret objects)',
  class: 'read',
  sudo: true,
  parameters: {
    folder: {
      kind: 'folder',
      words: 'and files under $ (links are followed anywhere)',
      optional: true,
      list: true,
      except: [
        // These lead to the memory and environment of processes, and into every other folder.
        ...words('/proc /dev'),
        // To gawk, these are network addresses.
        ...words('/inet /inet4 /inet6'),
        // Usual names of keys and passwords. This stops a slip, and no more: a glob or `grep -r` still reaches them.
        ...words(`.env .env.* *.env *.key *_key *key.pem privkey* *.p12 *.pfx *.jks *.keytab .ssh id_rsa id_dsa id_ecdsa
          id_ed25519 .gnupg .kube *kubeconfig k3s.yaml kubernetes.io~secret kubernetes.io~projected .aws .docker
          .netrc .npmrc .pgpass .my.cnf .git-credentials *htpasswd shadow shadow- gshadow gshadow- secrets secrets.*`),
      ],
    },
    context: { kind: 'name', words: 'with kubectl in the context $', optional: true },
    url: { kind: 'url', words: 'and GET $ from the host', optional: true },
  },
  commands: [...programs, ...fileReaders, ...textTools],
};
