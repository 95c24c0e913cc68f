//! Runs a compute shader on the machine's first Vulkan device. In CI that is lavapipe.

use crate::WORDS;
use ash::vk;
use std::io::Write;

pub struct Device {
    /// It keeps the library loaded.
    _entry: ash::Entry,
    device: ash::Device,
    memory_type: u32,
}

/// The buffers at bindings 0 and 1.
pub type Buffers = [[u32; WORDS]; 2];

// SAFETY: every handle is made by the device that uses it, and lives until the process ends.
impl Device {
    /// Without a driver the test says so and passes, except in CI.
    pub fn open() -> Option<Device> {
        let device = unsafe { Device::first() };
        if device.is_none() {
            assert!(std::env::var_os("SPIRV_REVIEW_REQUIRE_TOOLS").is_none(), "there is no Vulkan driver");
            // The test harness would swallow `eprintln!`.
            std::io::stderr()
                .write_all(b"skipped the comparison with a driver (apt install mesa-vulkan-drivers)\n")
                .unwrap();
        }
        device
    }

    unsafe fn first() -> Option<Device> {
        unsafe {
            let (entry, application) =
                (ash::Entry::load().ok()?, vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_1));
            let instance =
                entry.create_instance(&vk::InstanceCreateInfo::default().application_info(&application), None).ok()?;
            let physical = *instance.enumerate_physical_devices().ok()?.first()?;
            let (queues, features) = (
                [vk::DeviceQueueCreateInfo::default().queue_priorities(&[1.0])],
                instance.get_physical_device_features(physical),
            );
            let settings = vk::DeviceCreateInfo::default().queue_create_infos(&queues).enabled_features(&features);
            let visible = vk::MemoryPropertyFlags::HOST_VISIBLE | vk::MemoryPropertyFlags::HOST_COHERENT;
            let types = instance.get_physical_device_memory_properties(physical).memory_types;
            let memory_type = types.iter().position(|it| it.property_flags.contains(visible))? as u32;
            Some(Device { device: instance.create_device(physical, &settings, None).ok()?, _entry: entry, memory_type })
        }
    }

    /// The buffers after one workgroup has run on each input.
    pub fn run(&self, words: &[u32], inputs: &[Buffers]) -> ash::prelude::VkResult<Vec<Buffers>> {
        let (device, kind, compute) =
            (&self.device, vk::DescriptorType::STORAGE_BUFFER, vk::PipelineBindPoint::COMPUTE);
        unsafe {
            let binding = vk::DescriptorSetLayoutBinding::default().descriptor_type(kind).descriptor_count(1);
            let bindings = [0, 1].map(|number| binding.binding(number).stage_flags(vk::ShaderStageFlags::COMPUTE));
            let set_layouts = [device.create_descriptor_set_layout(
                &vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings),
                None,
            )?];
            let layout = device
                .create_pipeline_layout(&vk::PipelineLayoutCreateInfo::default().set_layouts(&set_layouts), None)?;
            let module = device.create_shader_module(&vk::ShaderModuleCreateInfo::default().code(words), None)?;
            let stage = vk::PipelineShaderStageCreateInfo::default()
                .stage(vk::ShaderStageFlags::COMPUTE)
                .module(module)
                .name(c"main");
            let settings = [vk::ComputePipelineCreateInfo::default().stage(stage).layout(layout)];
            let pipeline =
                device.create_compute_pipelines(vk::PipelineCache::null(), &settings, None).map_err(|it| it.1)?[0];
            let sizes = [vk::DescriptorPoolSize { ty: kind, descriptor_count: 2 }];
            let pool = device.create_descriptor_pool(
                &vk::DescriptorPoolCreateInfo::default().max_sets(1).pool_sizes(&sizes),
                None,
            )?;
            let sets = device.allocate_descriptor_sets(
                &vk::DescriptorSetAllocateInfo::default().descriptor_pool(pool).set_layouts(&set_layouts),
            )?;
            let mapped = [self.bind_buffer(sets[0], 0)?, self.bind_buffer(sets[0], 1)?];

            let pool = device.create_command_pool(&vk::CommandPoolCreateInfo::default(), None)?;
            let commands = device.allocate_command_buffers(
                &vk::CommandBufferAllocateInfo::default().command_pool(pool).command_buffer_count(1),
            )?;
            device.begin_command_buffer(commands[0], &vk::CommandBufferBeginInfo::default())?;
            device.cmd_bind_pipeline(commands[0], compute, pipeline);
            device.cmd_bind_descriptor_sets(commands[0], compute, layout, 0, &sets, &[]);
            device.cmd_dispatch(commands[0], 1, 1, 1);
            device.end_command_buffer(commands[0])?;
            let queue = device.get_device_queue(0, 0);
            let run = |input: &Buffers| {
                mapped.iter().zip(input).for_each(|(buffer, words)| buffer.write(*words));
                device.queue_submit(
                    queue,
                    &[vk::SubmitInfo::default().command_buffers(&commands)],
                    vk::Fence::null(),
                )?;
                device.queue_wait_idle(queue).map(|()| mapped.map(|buffer| buffer.read()))
            };
            inputs.iter().map(run).collect()
        }
    }

    unsafe fn bind_buffer(&self, set: vk::DescriptorSet, binding: u32) -> ash::prelude::VkResult<*mut [u32; WORDS]> {
        let (device, size) = (&self.device, 4 * WORDS as u64);
        unsafe {
            let buffer = device.create_buffer(
                &vk::BufferCreateInfo::default().size(size).usage(vk::BufferUsageFlags::STORAGE_BUFFER),
                None,
            )?;
            let needed =
                vk::MemoryAllocateInfo::default().allocation_size(device.get_buffer_memory_requirements(buffer).size);
            let memory = device.allocate_memory(&needed.memory_type_index(self.memory_type), None)?;
            device.bind_buffer_memory(buffer, memory, 0)?;
            let whole = [vk::DescriptorBufferInfo { buffer, offset: 0, range: size }];
            let write = vk::WriteDescriptorSet::default().dst_set(set).dst_binding(binding).buffer_info(&whole);
            device.update_descriptor_sets(&[write.descriptor_type(vk::DescriptorType::STORAGE_BUFFER)], &[]);
            Ok(device.map_memory(memory, 0, size, vk::MemoryMapFlags::empty())?.cast())
        }
    }
}
