// Runs compute shaders on Dawn. Reads a JSON list of { code, buffers: { binding: base64 }, groups }, and writes
// each one's buffers as they are afterwards. The argument is the folder of the npm package `webgpu`.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';

const { create, globals } = await import(pathToFileURL(join(process.argv[2], 'index.js')));
const { STORAGE, COPY_SRC, COPY_DST, MAP_READ } = globals.GPUBufferUsage;
// It clamps indices itself, as on Metal, and does not leave them to the driver.
globalThis.gpu = create(['backend=vulkan', 'disable-dawn-features=vulkan_use_buffer_robust_access_2']);
const device = await (await gpu.requestAdapter()).requestDevice();

async function run({ code, buffers, groups }) {
  device.pushErrorScope('validation');
  const pipeline = device.createComputePipeline({ layout: 'auto', compute: { module: device.createShaderModule({ code }) } });
  const made = Object.entries(buffers).map(([binding, text]) => {
    const data = new Uint8Array(Buffer.from(text, 'base64'));
    const buffer = device.createBuffer({ size: data.length, usage: STORAGE | COPY_SRC | COPY_DST });
    device.queue.writeBuffer(buffer, 0, data);
    return { binding: Number(binding), buffer, copy: device.createBuffer({ size: data.length, usage: MAP_READ | COPY_DST }) };
  });
  const encoder = device.createCommandEncoder();
  const pass = encoder.beginComputePass();
  const entries = made.map(({ binding, buffer }) => ({ binding, resource: { buffer } }));
  pass.setPipeline(pipeline);
  pass.setBindGroup(0, device.createBindGroup({ layout: pipeline.getBindGroupLayout(0), entries }));
  pass.dispatchWorkgroups(groups);
  pass.end();
  for (const { buffer, copy } of made) encoder.copyBufferToBuffer(buffer, 0, copy, 0, buffer.size);
  device.queue.submit([encoder.finish()]);
  const error = await device.popErrorScope();
  if (error) throw new Error(error.message);
  const results = {};
  for (const { binding, copy } of made) {
    await copy.mapAsync(globals.GPUMapMode.READ);
    results[binding] = Buffer.from(copy.getMappedRange()).toString('base64');
  }
  return results;
}

const results = [];
for (const job of JSON.parse(readFileSync(0, 'utf8'))) results.push(await run(job));
process.stdout.write(`\n${JSON.stringify(results)}`, () => process.exit(0));
