/** At its real scrypt cost, each set-up and each approver's command spends half a second on the terminal's key. */
import { createCipheriv, type KeyObject, randomBytes, randomUUID, scryptSync } from 'node:crypto';
import type { SetUpResult } from '../../server/src/protocol/approver';
import { publicKeyOf, signEnrolment } from '../../server/src/protocol/signing';
import { exportKey, generateKey } from '../../server/src/sdk/approver';
import { placeOf } from '../../server/src/sdk/local';
import type { SetUpOptions } from '../../server/src/sdk/set-up';
import { runBroker } from '../../server/src/sdk/spawn';

/** The text of `approver.json` at a low cost, which the file states for itself. */
export function quickKeyFile(key: KeyObject, passphrase: string, fromFile: boolean) {
  const [n, salt, nonce] = [16, randomBytes(16), randomBytes(12)];
  const header = { version: 1, public_key: publicKeyOf(key), passphrase_file: fromFile };
  const cipher = createCipheriv('aes-256-gcm', scryptSync(passphrase, salt, 32, { N: n }), nonce);
  cipher.setAAD(Buffer.from(JSON.stringify(['curfew approver key', ...Object.values(header)])));
  const ciphertext = Buffer.concat([cipher.update(exportKey(key)), cipher.final()]);
  return JSON.stringify({
    ...header,
    scrypt: { n, r: 8, p: 1, salt: salt.toString('base64') },
    nonce: nonce.toString('base64'),
    ciphertext: ciphertext.toString('base64'),
    tag: cipher.getAuthTag().toString('base64'),
  });
}

/** What `setUp` does, with such a key file. */
export async function quickSetUp(options: SetUpOptions) {
  const { person, org, keyFile, passphrase, fromFile = false } = options;
  const [key, store] = [generateKey(), randomUUID()];
  const enrolment = signEnrolment(key, store, {
    public_key: publicKeyOf(key),
    person,
    duties: ['approve', 'configure', 'audit', 'retain'],
    label: 'terminal',
  });
  const approver_file = quickKeyFile(key, passphrase, fromFile);
  const input = JSON.stringify({ store, org, key_file: keyFile, enrolment, approver_file });
  return { ...(await runBroker<SetUpResult>(placeOf(options), 'init', input)), key };
}
