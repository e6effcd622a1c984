//! The names in each family.
//!
//! A program may use any of them for something else. So in [`FAMILIES`], a number is that of the fixed parameters of
//! the functions that follow it.

use super::Family;

pub(super) const FAMILIES: [(Family, &str); 13] = [
    (Family::Copy, "3 memcpy mempcpy __aeabi_memcpy __aeabi_memcpy4 __aeabi_memcpy8 4 __memcpy_chk __mempcpy_chk"),
    (Family::Move, "3 memmove bcopy __aeabi_memmove __aeabi_memmove4 __aeabi_memmove8 4 __memmove_chk"),
    (
        Family::Fill,
        "2 bzero explicit_bzero __aeabi_memclr __aeabi_memclr4 __aeabi_memclr8 \
         3 memset memset_explicit __aeabi_memset __aeabi_memset4 __aeabi_memset8 __explicit_bzero_chk 4 __memset_chk",
    ),
    (
        Family::Text,
        "0 __ctype_b_loc __ctype_tolower_loc __ctype_toupper_loc __ctype_get_mb_cur_max __locale_ctype_ptr 1 strlen \
         wcslen isalnum isalpha isascii isblank iscntrl isdigit isgraph islower isprint ispunct isspace isupper \
         isxdigit tolower toupper toascii abs labs llabs imaxabs ffs ffsl ffsll atoi atol atoll rand_r htons htonl \
         ntohs ntohl 2 rawmemchr strnlen strcmp strcasecmp strchr strchrnul strrchr strstr strcasestr strpbrk strspn \
         strcspn strcpy stpcpy strcat strsep strverscmp wcsnlen wcscmp wcschr wcsrchr wcsstr wcscpy wcscat div ldiv \
         lldiv imaxdiv 3 memcmp bcmp memchr memrchr strncmp strncasecmp strncpy stpncpy strlcpy strncat strlcat \
         strtok_r wcsncmp wcsncpy wmemchr wmemcmp wmemcpy wmemmove wmemset strtol strtoul strtoll strtoull strtoimax \
         strtoumax __strcpy_chk __stpcpy_chk __strcat_chk 4 memccpy memmem __strncpy_chk __stpncpy_chk __strncat_chk \
         __strlcpy_chk __strlcat_chk",
    ),
    (
        Family::Maths,
        "0 fegetround 1 feclearexcept fegetenv feholdexcept fesetenv fesetround fetestexcept __fpclassify \
         __fpclassifyd __isnan __isinf __finite __signbit __issignaling __sincos_stret __sincosf_stret __exp10 2 \
         fegetexceptflag fesetexceptflag lgamma_r lgammaf_r",
    ),
    (Family::ThreadState, "0 __errno __errno_location __error __getreent __aeabi_read_tp"),
    (
        Family::Heap,
        "1 malloc free valloc pvalloc malloc_usable_size 2 calloc realloc aligned_alloc memalign 3 reallocarray \
         posix_memalign",
    ),
    (
        Family::Conversion,
        "0 rand localeconv 1 strdup strerror atof srand \
         2 strndup strtok strcoll strtod strtof strtold sprintf asprintf sscanf wctomb \
         3 strerror_r strxfrm snprintf vsprintf vasprintf vsscanf mbtowc wcrtomb mbstowcs wcstombs \
         4 vsnprintf mbrtowc __sprintf_chk 5 __snprintf_chk __vsprintf_chk 6 __vsnprintf_chk",
    ),
    (
        Family::Console,
        "0 getchar 1 printf iprintf puts putchar scanf perror remove 2 vprintf vscanf dprintf rename __printf_chk 3 \
         vdprintf",
    ),
    (
        Family::Stream,
        "0 tmpfile 1 fclose fflush fgetc getc ftell ftello rewind feof ferror clearerr fileno flockfile funlockfile \
         2 fopen fdopen ungetc fputc fputs putc fprintf fscanf fgetpos fsetpos setbuf \
         3 freopen fgets getline vfprintf vfscanf fseek fseeko __fprintf_chk 4 fread fwrite getdelim setvbuf",
    ),
    // The calls of POSIX and Linux that neither allocate nor run a callback.
    (
        Family::Pages,
        "0 getpagesize 1 brk sbrk mlockall 2 munmap mlock munlock 3 mprotect madvise msync 4 mremap 6 mmap",
    ),
    (
        Family::Lock,
        "1 pthread_mutex_lock pthread_mutex_trylock pthread_mutex_unlock pthread_mutex_destroy \
         pthread_mutexattr_init pthread_mutexattr_destroy pthread_rwlock_rdlock pthread_rwlock_wrlock \
         pthread_rwlock_tryrdlock pthread_rwlock_trywrlock pthread_rwlock_unlock pthread_rwlock_destroy \
         pthread_spin_lock pthread_spin_trylock pthread_spin_unlock pthread_cond_signal pthread_cond_broadcast \
         pthread_barrier_wait sem_wait sem_trywait sem_post sem_destroy mtx_lock mtx_trylock mtx_unlock cnd_signal \
         cnd_broadcast \
         2 pthread_mutex_init pthread_mutex_timedlock pthread_mutexattr_settype pthread_rwlock_init \
         pthread_cond_init pthread_cond_wait sem_timedwait sem_getvalue mtx_timedlock cnd_wait \
         3 pthread_cond_timedwait sem_init cnd_timedwait",
    ),
    (
        Family::System,
        "0 getpid getppid gettid getuid geteuid getgid getegid sched_yield sched_getcpu pause sync clock \
         pthread_self \
         1 close dup pipe fsync fdatasync isatty unlink rmdir chdir fchdir umask sleep usleep alarm time times wait \
         uname epoll_create epoll_create1 getenv sigemptyset sigfillset pthread_getspecific \
         2 open creat dup2 pipe2 fcntl ioctl flock stat lstat fstat access chmod fchmod mkdir link symlink truncate \
         ftruncate nanosleep clock_gettime clock_getres gettimeofday getrusage getrlimit getentropy listen shutdown \
         eventfd timerfd_create memfd_create sigaddset sigdelset sigwait tcgetattr pthread_equal thrd_sleep \
         3 read write readv writev lseek openat dup3 readlink unlinkat mkdirat chown fchown lockf poll waitpid \
         socket bind accept connect recvmsg sendmsg getsockname getpeername getrandom tcsetattr sched_getaffinity \
         sched_setaffinity \
         4 pread pwrite preadv pwritev fstatat ppoll recv send accept4 socketpair sendfile epoll_ctl epoll_wait \
         clock_nanosleep timerfd_settime \
         5 select getsockopt setsockopt epoll_pwait statx \
         6 pselect recvfrom sendto",
    ),
];

/// These take or give a float. Each also exists with `f` and with `l` at its end.
pub(super) const MATHS: &str = "acos acosh asin asinh atan atan2 atanh cbrt ceil copysign cos cosh erf erfc exp exp10 \
    exp2 expm1 fabs fdim floor fma fmax fmaximum fmaximum_num fmin fminimum fminimum_num fmod frexp hypot ilogb ldexp \
    lgamma llrint llround log log10 log1p log2 logb lrint lround modf nan nearbyint nextafter nextdown nexttoward \
    nextup pow remainder remquo rint round roundeven scalbln scalbn sin sincos sinh sqrt tan tanh tgamma trunc acospi \
    asinpi atanpi atan2pi cospi sinpi tanpi rsqrt j0 j1 jn y0 y1 yn finite isinf isnan drem significand cabs cacos \
    cacosh carg casin casinh catan catanh ccos ccosh cexp cimag clog conj cpow cproj creal csin csinh csqrt ctan \
    ctanh";

/// The starts of the reserved names that start and end a process, which no other library function calls.
pub(super) const OF_THE_PROCESS: &str = "__assert __stack_chk __cxa_ __gxx_ __gcc_ __aeabi_unwind __aeabi_atexit \
    __libc_ __cyg_profile __rust __pre_init __cortex_m __RTIC __pender __ubsan __asan __sanitizer __llvm __clang \
    __low_level_init";
