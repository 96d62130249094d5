import assert from 'node:assert/strict';
import { existsSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { approverFile, storeFile } from '../../../server/src/machine/paths';
import { SetUpRequest } from '../../../server/src/protocol/approver';
import { isEnrolmentSigned, publicKeyOf } from '../../../server/src/protocol/signing';
import { exportKey } from '../../../server/src/sdk/approver';
import { readPassphraseFile, saveKey, unlockKey } from '../../../server/src/sdk/key-file';
import { setUp } from '../../../server/src/sdk/set-up';
import { scratch } from '../../support/scratch';
import { smallDist } from '../../support/small-broker';

const passphrase = 'café au lait';
const setUpIn = (home, options = {}) =>
  setUp({ home, dist: smallDist(), person: ' on-call ', org: 'ops', passphrase, ...options });

function fileWith(content) {
  const path = join(scratch(), 'passphrase');
  writeFileSync(path, content);
  return path;
}

describe("set-up and the terminal's key", () => {
  let home: string;
  let key;
  before(async () => {
    home = join(scratch(), 'new', 'store');
    ({ key } = await setUpIn(home, { keyFile: 'master.key' }));
  });

  function editedCopy(change) {
    const copy = scratch();
    const file = JSON.parse(readFileSync(approverFile(home), 'utf8'));
    writeFileSync(storeFile(copy), '{}');
    writeFileSync(approverFile(copy), JSON.stringify({ ...file, ...change }));
    return copy;
  }

  it('enrols a first key that vouches for itself, and keeps it private and encrypted', () => {
    const { store, enrolment, key_file } = SetUpRequest.strict().parse(
      JSON.parse(readFileSync(storeFile(home), 'utf8')),
    );
    assert(isEnrolmentSigned(store, enrolment));
    assert.deepEqual([enrolment.public_key, enrolment.enrolled_by], [publicKeyOf(key), publicKeyOf(key)]);
    assert.equal(key_file, resolve('master.key'));
    assert(!readFileSync(approverFile(home), 'utf8').includes(exportKey(key).split('\n')[1]));
    assert.equal(JSON.parse(readFileSync(approverFile(home), 'utf8')).scrypt.n, 2 ** 17);
    for (const path of [home, approverFile(home)]) assert.equal(statSync(path).mode & 0o077, 0);
  });

  it('unlocks with the passphrase, however its accents were typed, and with no other', async () => {
    assert((await unlockKey(home, { passphrase: passphrase.normalize('NFD') })).equals(key));
    await assert.rejects(unlockKey(home, { passphrase: 'cafe au lait' }), { reason: 'wrong_passphrase' });
  });

  it('takes no passphrase file in a store set up without one, even if the key file is edited', async () => {
    const passphraseFile = fileWith(passphrase);
    await assert.rejects(unlockKey(home, { passphraseFile }), { reason: 'not_permitted' });
    const edited = editedCopy({ passphrase_file: true });
    await assert.rejects(unlockKey(edited, { passphraseFile }), { reason: 'wrong_passphrase' });
  });

  it('reads a passphrase file as editors save it, and names one that is not UTF-8', async () => {
    for (const text of [' a b ', ' a b \n', ' a b \r\n', '\uFEFF a b \r\n']) {
      assert.equal(await readPassphraseFile(fileWith(text)), ' a b ');
    }
    const wide = fileWith(Buffer.from('\uFEFFa b', 'utf16le'));
    await assert.rejects(readPassphraseFile(wide), { reason: 'invalid_request', hint: /UTF-8/ });
  });

  it('opens a key that was saved again with the new passphrase alone', async () => {
    const home = scratch();
    const { key } = await setUpIn(home, { fromFile: true });
    await saveKey(home, key, 'another', true);
    assert((await unlockKey(home, { passphraseFile: fileWith('another') })).equals(key));
    await assert.rejects(unlockKey(home, { passphrase }), { reason: 'wrong_passphrase' });
  });

  it('tells a damaged key file, a newer one and a missing store from a wrong passphrase', async () => {
    await assert.rejects(unlockKey(editedCopy({ scrypt: {} }), { passphrase }), { message: /Cannot read/ });
    await assert.rejects(unlockKey(editedCopy({ version: 2 }), { passphrase }), {
      reason: 'version_mismatch',
    });
    await assert.rejects(unlockKey(scratch(), { passphrase }), { reason: 'not_set_up' });
  });

  it('lets one of two set-ups at once succeed, and no later one replace it', async () => {
    const home = scratch();
    const outcomes = await Promise.allSettled([setUpIn(home), setUpIn(home)]);
    const made = outcomes.filter((outcome) => outcome.status === 'fulfilled');
    assert.equal(made.length, 1);
    await assert.rejects(setUpIn(home), { reason: 'already_exists' });
    const { public_key } = JSON.parse(readFileSync(approverFile(home), 'utf8'));
    assert.equal(public_key, publicKeyOf(made[0].value.key));
  });

  it('leaves no key behind, and loses none, when set-up fails', async () => {
    const home = scratch();
    await assert.rejects(setUpIn(home, { passphrase: '' }), { reason: 'invalid_request' });
    assert.deepEqual(readdirSync(home), []);
    await assert.rejects(setUpIn(home, { org: 'locked' }), { reason: 'vault_locked' });
    assert(!existsSync(approverFile(home)));
    writeFileSync(approverFile(home), 'the key of a damaged store');
    await assert.rejects(setUpIn(home, { org: 'locked' }), { reason: 'vault_locked' });
    assert.equal(readFileSync(approverFile(home), 'utf8'), 'the key of a damaged store');
  });
});
