// keytar can hang or crash its process, so it runs in this one, which answers its parent over a pipe.
import { messageOf } from '../../protocol/errors';
import type { KeychainReply, KeychainRequest } from './keychain-process';

const service = 'curfew';

async function perform(request: KeychainRequest): Promise<string | null> {
  const { default: keytar } = await import('keytar');
  if (request.action === 'get') return keytar.getPassword(service, request.account);
  if (request.action === 'set') await keytar.setPassword(service, request.account, request.value);
  else await keytar.deletePassword(service, request.account);
  return null;
}

function reply(message: KeychainReply): void {
  process.send?.(message);
}

process.on('message', (request: KeychainRequest) => {
  perform(request).then(
    (value) => reply({ value }),
    (error: unknown) => reply({ error: messageOf(error) }),
  );
});

// An ordinary exit would wait for a hung call.
process.on('disconnect', () => process.kill(process.pid, 'SIGKILL'));
